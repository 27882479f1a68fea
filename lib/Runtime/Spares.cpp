#include "Spares.h"

namespace clad::detail {

CLAD_INLINE size_t deviceBytesOf(const Allocation &allocation) {
  return allocation.location.space == Space::Pinned ? 0 : allocation.bytes;
}

CLAD_INLINE void Spares::use(const Allocation &allocation) {
  inUse += deviceBytesOf(allocation);
  peakInUse = std::max(peakInUse, inUse);
}

CLAD_INLINE void Spares::noteAllocated(const Allocation &allocation) {
  allocated += deviceBytesOf(allocation);
  use(allocation);
}

CLAD_INLINE void Spares::add(Allocation &allocation) {
  inUse -= deviceBytesOf(allocation);
  // The reverse sweep's host code reads the others where they are.
  if (!allocation.hostCanSee())
    bySize.emplace_hint(bySize.lower_bound(allocation.bytes), allocation.bytes,
                        &allocation);
}

CLAD_INLINE Allocation *
Spares::take(size_t bytes,
             const std::function<bool(const Allocation &)> &suits) {
  // Any number may belong to other streams and devices.
  constexpr int mostTried = 64;
  auto at = bySize.lower_bound(bytes);
  for (int i = 0; i < mostTried && at != bySize.end() && at->first / 2 <= bytes;
       ++i, ++at)
    if (Allocation *spare = at->second; suits(*spare)) {
      bySize.erase(at);
      use(*spare);
      return spare;
    }
  return nullptr;
}

CLAD_INLINE size_t Spares::roomFor(size_t bytes) const {
  const auto near = bySize.lower_bound(bytes - bytes / 4);
  return near != bySize.end() && near->first < bytes ? bytes + bytes / 2
                                                     : bytes;
}

} // namespace clad::detail
