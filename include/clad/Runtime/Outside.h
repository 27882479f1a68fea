// What a host gradient asks about the caller's device memory, to tell whether
// two pointers lead to the same.
#pragma once

#include "Allocations.h"
#include "Written.h"

#include <initializer_list>

namespace clad {

class Outside : detail::Immovable {
public:
  explicit Outside(detail::Allocations &met) : allocations(met) {}
  ~Outside() {
    for (const Table &table : tables)
      delete table.pointers;
  }

  /// A kernel may index \p p anywhere in its allocation.
  Written::Range around(const volatile void *p) {
    const detail::Allocation *found = allocations.findArgument(p);
    return found ? Written::Range{found->base, found->bytes}
                 : Written::Range{p, 1};
  }

  struct Named {
    const volatile void *pointer;
    /// The same for pointers that the compiler takes for one.
    int name;
  };

  bool shareMemory(std::initializer_list<Named> all) {
    for (const Named *a = all.begin(); a != all.end(); ++a)
      if (const detail::Allocation *found = allocations.find(a->pointer))
        for (const Named &b : all)
          if (b.name != a->name && found->contains(b.pointer))
            return true;
    return false;
  }

  /// The words of the allocation around \p p, as the call first found them.
  const Written::Pointers &pointersIn(const volatile void *p) {
    const Written::Range whole = around(p);
    for (const Table &table : tables)
      if (table.start == whole.start)
        return *table.pointers;
    tables.makeRoom();
    Written::Pointers &words =
        *tables.push({whole.start, new Written::Pointers}).pointers;
    for (size_t i = 0; i < whole.bytes / sizeof(void *); ++i)
      words.push(nullptr);
    if (!words.empty())
      detail::check(cudaMemcpy(static_cast<void *>(words.begin()),
                               detail::bytesOf(whole.start),
                               words.size() * sizeof(void *),
                               cudaMemcpyDefault),
                    "reading a table of pointers");
    return words;
  }

private:
  struct Table {
    const volatile void *start;
    Written::Pointers *pointers;
  };

  detail::Allocations &allocations;
  detail::List<Table> tables;
};

} // namespace clad
