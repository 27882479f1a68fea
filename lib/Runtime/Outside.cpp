// Tells whether two pointers lead to the same device memory.

#include "Session.h"

namespace clad {

CLAD_INLINE Written::Range Outside::around(const volatile void *p) {
  const detail::Allocation *found = session.allocations.findArgument(p);
  return found ? Written::Range{found->base, found->bytes}
               : Written::Range{p, 1};
}

CLAD_INLINE Written::Range Outside::read(const volatile void *p, size_t i) {
  const Written::Range whole = around(p);
  const detail::Extent part = session.latestRanges->read(
      i, p, {detail::bytesOf(whole.start), whole.bytes});
  return {part.base, part.bytes};
}

CLAD_INLINE Written::Range Outside::written(const volatile void *p, size_t i) {
  const Written::Range whole = around(p);
  const detail::Extent part = session.latestRanges->written(
      i, p, {detail::bytesOf(whole.start), whole.bytes});
  return {part.base, part.bytes};
}

CLAD_INLINE bool Outside::shareMemory(std::initializer_list<Named> all) {
  // The first name that was seen in each allocation. No pointer in a table is
  // taken for any other.
  std::map<const detail::Allocation *, int> names;
  for (const Named &each : all)
    if (const detail::Allocation *found =
            session.allocations.find(each.pointer);
        found && names.emplace(found, each.name).first->second != each.name)
      return true;
  for (const Named &each : all) {
    const Written::Pointers table =
        each.isTable && session.allocations.known(each.pointer)
            ? pointersIn(each.pointer)
            : Written::Pointers{};
    for (size_t i = 0; i < table.count; ++i)
      if (names.count(session.allocations.known(table.first[i])))
        return true;
  }
  return false;
}

CLAD_INLINE Written::Pointers Outside::pointersIn(const volatile void *p) {
  const Written::Range whole = around(p);
  const auto [entry, isNew] =
      session.tables.try_emplace(whole.start, whole.bytes / sizeof(void *));
  std::vector<const void *> &words = entry->second;
  if (isNew && !words.empty())
    detail::check(cudaMemcpy(static_cast<void *>(words.data()),
                             detail::bytesOf(whole.start),
                             words.size() * sizeof(void *), cudaMemcpyDefault),
                  "reading a table of pointers");
  return {words.data(), words.size()};
}

} // namespace clad
