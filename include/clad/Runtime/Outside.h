// What a host gradient asks about the caller's device memory, to tell whether
// two pointers lead to the same.
#pragma once

#include "Written.h"

#include <initializer_list>

namespace clad {
namespace detail {
class Session;
} // namespace detail

class Outside : detail::Immovable {
public:
  explicit Outside(detail::Session &current) : session(current) {}

  /// A kernel may index \p p anywhere in its allocation.
  Written::Range around(const volatile void *p);

  /// What the latest launch may read, or write, through \p p, its pointer
  /// argument \p i.
  Written::Range read(const volatile void *p, size_t i);
  Written::Range written(const volatile void *p, size_t i);

  struct Named {
    const volatile void *pointer;
    /// The same for pointers that the compiler takes for one.
    int name;
    /// The pointers that it leads to count as well.
    bool isTable = false;
  };
  bool shareMemory(std::initializer_list<Named> all);

  /// The words of the allocation around \p p, as the call first found them.
  Written::Pointers pointersIn(const volatile void *p);

private:
  detail::Session &session;
};

} // namespace clad
