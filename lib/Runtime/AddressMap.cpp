#include "AddressMap.h"

#include <algorithm>

namespace clad::detail {

CLAD_INLINE void AddressMap::join(Extent range) {
  if (!range.bytes)
    return;
  const auto address = reinterpret_cast<size_t>(range.base);
  size_t start = address / PageBytes * PageBytes;
  size_t end = (address + range.bytes - 1) / PageBytes * PageBytes + PageBytes;
  for (auto next = pieces.upper_bound(start);
       next != pieces.end() && next->second.start < end;
       next = pieces.erase(next)) {
    start = std::min(start, next->second.start);
    end = std::max(end, next->first);
  }
  pieces.emplace(end, Piece{start});
}

CLAD_INLINE char *AddressMap::shadowAt(const volatile void *p, size_t bytes) {
  const auto address = reinterpret_cast<size_t>(p);
  auto found = pieces.upper_bound(address);
  if (found == pieces.end() || found->second.start > address) {
    const size_t start = address / PageBytes * PageBytes;
    found = pieces.emplace_hint(found, start + PageBytes, Piece{start});
  }
  auto &[end, piece] = *found;
  if (address + bytes > end)
    fail(ErrorId::MissingAdjoint, {},
         "a derivative flows through a number at %p, which is not aligned: "
         "align it, or request the parameter that leads to it",
         static_cast<void *>(bytesOf(p)));
  if (const size_t size = end - piece.start; !piece.shadow)
    piece.shadow.reset(bytesOf(allocated(std::calloc(size, 1), size)));
  return piece.shadow.get() + (address - piece.start);
}

} // namespace clad::detail
