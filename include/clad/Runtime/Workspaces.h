// The compiler follows a derivative through the caller's buffers by their
// names. This stops a gradient that reaches such a buffer under another.
#pragma once

#include "List.h"

namespace clad {

class Workspaces {
public:
  /// A bit for each parameter or variable that a pointer may come from.
  using Names = unsigned long long;

  /// Data with a derivative is written at \p p. With \p hasAdjoint, the reverse
  /// sweep takes its adjoint from there.
  void write(const volatile void *p, Names names, bool hasAdjoint) {
    const Written entry = {reinterpret_cast<size_t>(p), names, hasAdjoint};
    const size_t at = place(entry.address);
    if (at < sorted.size() && sorted[at].address == entry.address)
      sorted[at] = entry;
    else if (p)
      sorted.insert(at, entry);
  }

  /// Memory at \p p is used. Shadows go by address, so names do not matter if
  /// both uses have adjoints.
  void use(const volatile void *p, Names names, bool hasAdjoint,
           const char *where) const {
    const auto address = reinterpret_cast<size_t>(p);
    const size_t at = place(address);
    if (at < sorted.size() && sorted[at].address == address &&
        !(sorted[at].names & names) && !(sorted[at].hasAdjoint && hasAdjoint))
      detail::fail({},
                   "%s: a buffer that carries a derivative is also reached "
                   "under another name: use only one",
                   where);
  }

private:
  struct Written {
    size_t address;
    Names names;
    bool hasAdjoint;
  };

  size_t place(size_t address) const {
    return sorted.countWhile(
        [&](const Written &each) { return each.address < address; });
  }

  detail::List<Written> sorted;
};

} // namespace clad
