#include "Allocations.h"

#include <utility>

namespace clad::detail {

CLAD_INLINE Allocation &Allocations::add(Extent extent, Location location,
                                         Allocation::Origin origin) {
  Allocation &added = all.emplace_back();
  place(added, extent, location);
  if (added.hostCanSee())
    visible.push_back(&added);
  // Only now, since until then the caller frees it if this throws.
  added.origin = origin;
  return *noteRecent(&added);
}

CLAD_INLINE void *Allocations::forget(Allocation &allocation) {
  allocation.released = true;
  byAddress.erase(address(allocation.base));
  return allocation.base;
}

CLAD_INLINE const std::vector<Allocation *> &Allocations::visibleToHost() {
  auto isReleased = [](const Allocation *each) { return each->released; };
  visible.erase(std::remove_if(visible.begin(), visible.end(), isReleased),
                visible.end());
  return visible;
}

CLAD_INLINE Allocation *Allocations::noteRecent(Allocation *allocation) const {
  if (!std::exchange(allocation->isRecent, true))
    allocation->nextRecent = std::exchange(recent, allocation);
  return allocation;
}

CLAD_INLINE Allocation *Allocations::takeRecent() {
  if (!recent)
    return nullptr;
  recent->isRecent = false;
  return std::exchange(recent, recent->nextRecent);
}

CLAD_INLINE Allocation *Allocations::known(const volatile void *p) const {
  const auto above = byAddress.upper_bound(address(p));
  Allocation *below =
      above == byAddress.begin() ? nullptr : std::prev(above)->second;
  return below && below->contains(p) ? noteRecent(below) : nullptr;
}

CLAD_INLINE Extent Allocations::gapAround(const volatile void *p) const {
  const auto above = byAddress.upper_bound(address(p));
  const size_t from =
      above == byAddress.begin() ? 0 : address(std::prev(above)->second->end());
  const size_t to = above == byAddress.end() ? ~size_t(0) : above->first;
  return {reinterpret_cast<char *>(from), to - from};
}

CLAD_INLINE Allocation *Allocations::find(const volatile void *p) {
  if (!p)
    return nullptr;
  Allocation *found = known(p);
  if (found && found->mayGrow && !found->isSameAs(extentOf(p)))
    failAtSite(ErrorId::MappedMemory, {}, "using a buffer", nullptr,
               "its mapped size has changed during the call; call cuMemMap "
               "before it");
  if (found && isStillThere(*found))
    return found;
  if (found)
    byAddress.erase(address(found->base));
  const Location location = locationOf(p);
  if (location.space == Space::Pageable)
    return nullptr;
  const Extent extent = anyExtentOf(p);
  if (!extent.base)
    failAtSite(ErrorId::CudaFailure, cudaErrorInvalidValue,
               "cuMemGetAddressRange", nullptr,
               "the driver cannot tell the size of a buffer");
  Allocation &added = add(extent, location, Allocation::Origin::Caller);
  added.mayGrow = isFromMemMap(extent);
  return &added;
}

CLAD_INLINE bool Allocations::isStillThere(Allocation &allocation) {
  if (allocation.suspect) {
    // The driver may have rounded up the size that the function asked for.
    const Extent now = anyExtentOf(allocation.base);
    allocation.suspect =
        allocation.origin == Allocation::Origin::Run
            ? now.base != allocation.base || now.bytes < allocation.bytes
            : !allocation.isSameAs(now);
  }
  return !allocation.suspect;
}

CLAD_INLINE char *Allocations::shadowAt(Allocation &primal,
                                        const volatile void *p) {
  if (!primal.shadow)
    primal.shadow = &makeShadow(primal);
  return primal.shadow->base + (bytesOf(p) - primal.base);
}

CLAD_INLINE void Allocations::acquire(Allocation &adjoint, StreamId streamId) {
  if (adjoint.needsZero)
    zero(adjoint, timeline.stream(streamId).device == adjoint.location.device
                      ? streamId
                      : timeline.privateStream(adjoint.location.device));
  timeline.wait(streamId, adjoint.byUser);
  timeline.wait(streamId, adjoint.byRuntime);
}

CLAD_INLINE void Allocations::zeroAllShadows() {
  for (Allocation &allocation : all)
    if (allocation.needsZero)
      zero(allocation, timeline.privateStream(allocation.location.device));
}

CLAD_INLINE cudaError_t Allocations::freeShadows() noexcept {
  cudaError_t result = cudaSuccess;
  for (Allocation &allocation : all)
    if (const cudaError_t code = Pool::give(
            allocation.block, timeline.lastStream(allocation.location.device)))
      result = code;
  return result;
}

CLAD_INLINE void Allocations::place(Allocation &added, Extent extent,
                                    Location location) {
  static_cast<Extent &>(added) = extent;
  added.location = location;
  if (const Allocation *old = known(extent.base))
    byAddress.erase(address(old->base));
  byAddress.erase(byAddress.lower_bound(address(extent.base)),
                  byAddress.lower_bound(address(extent.end())));
  byAddress[address(extent.base)] = &added;
}

CLAD_INLINE Allocation &Allocations::makeShadow(const Allocation &primal) {
  Allocation &shadow = all.emplace_back();
  const Location location = primal.location;
  if (primal.hostCanSee()) {
    if (location.space == Space::Managed && locksManagedMemory(location.device))
      check(timeline.waitForDevice(location.device), "zeroing a shadow");
    shadow.block =
        Pool::instance().takeHostVisible(location, primal.bytes, "a shadow");
    std::memset(shadow.block.base, 0, primal.bytes);
  } else {
    const StreamId streamId = primal.bornOn >= 0
                                  ? primal.bornOn
                                  : timeline.privateStream(location.device);
    shadow.block = Pool::instance().take(location.device, primal.bytes,
                                         timeline.stream(streamId), "a shadow");
    shadow.byRuntime.note(timeline.stamp(streamId));
    shadow.needsZero = true;
  }
  Meter::counts().use.shadowBytes += primal.bytes;
  shadow.origin = Allocation::Origin::Shadow;
  place(shadow, {shadow.block.base, primal.bytes}, location);
  return shadow;
}

CLAD_INLINE void Allocations::zero(Allocation &shadow, StreamId streamId) {
  const Stream stream = timeline.stream(streamId);
  const OnDevice on(stream.device);
  timeline.wait(streamId, shadow.byRuntime);
  check(cudaMemsetAsync(shadow.base, 0, shadow.bytes, stream.handle),
        "zeroing a shadow");
  shadow.needsZero = false;
  shadow.byRuntime.note(timeline.stamp(streamId));
}

} // namespace clad::detail
