#include "Driver.h"

namespace clad::detail {

CLAD_INLINE Extent SuballocationList::around(const volatile void *p) {
  if (current())
    for (const Extent &part : current()->extents)
      if (part.contains(p))
        return part;
  return {};
}

CLAD_INLINE Extent SuballocationList::narrow(Extent whole,
                                             const volatile void *p) {
  if (!current())
    return whole;
  char *from = whole.base, *to = from + whole.bytes;
  for (const Extent &part : current()->extents) {
    if (part.base < bytesOf(p))
      from = std::max(from, part.base + part.bytes);
    else
      to = std::min(to, part.base);
  }
  return whole.base ? Extent{from, size_t(to - from)} : whole;
}

CLAD_INLINE bool SuballocationList::isEnd(const volatile void *p) {
  if (!current())
    return false;
  bool follows = false;
  for (const Extent &part : current()->extents) {
    if (part.contains(p))
      return false;
    follows |= part.base + part.bytes == p;
  }
  return follows;
}

CLAD_INLINE Suballocations::Suballocations() : list(new SuballocationList) {
  SuballocationList::current() = list;
}

CLAD_INLINE Suballocations::~Suballocations() {
  SuballocationList::current() = list->outer;
  delete list;
}

CLAD_INLINE void Suballocations::add(Extent buffer) {
  list->extents.push_back(buffer);
}

CLAD_INLINE Extent reservationOf(const volatile void *p) {
  return {
      reinterpret_cast<char *>(attributeOf(p, PointerAttribute::RangeStart)),
      size_t(attributeOf(p, PointerAttribute::RangeSize))};
}

CLAD_INLINE Extent extentOf(const volatile void *p) {
  if (const Extent part = SuballocationList::around(p); part.base)
    return part;
  Extent whole = chunkOf(p);
  if (isFromMemMap(whole)) {
    const Extent reserved = reservationOf(p);
    auto neighbour = [&](const char *at) {
      return reserved.contains(at) ? chunkOf(at).bytes : 0;
    };
    while (const size_t more = neighbour(whole.base - 1))
      whole = {whole.base - more, whole.bytes + more};
    while (const size_t more = neighbour(whole.base + whole.bytes))
      whole.bytes += more;
  }
  return SuballocationList::narrow(whole, p);
}

CLAD_INLINE Extent anyExtentOf(const volatile void *p) {
  const Extent extent = extentOf(p);
  return extent.base || locationOf(p).space == Space::Pageable
             ? extent
             : reservationOf(p);
}

} // namespace clad::detail
