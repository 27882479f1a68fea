#include "Pool.h"

namespace clad {

namespace detail {

CLAD_INLINE void Meter::add(size_t bytes) {
  Counts &now = counts();
  now.heldBytes += bytes;
  now.use.peakBytes = std::max<size_t>(now.use.peakBytes, now.heldBytes);
}

CLAD_INLINE bool Pool::hasMadeRoom(cudaError_t code, size_t bytes, int device) {
  // Free memory may be in pieces, but if there is this much it is not the
  // cause.
  constexpr size_t plenty = 64 << 20;
  if (code != cudaErrorMemoryAllocation || !giveWay ||
      availableBytes(device) / 2 > bytes + plenty || !giveWay.load()(bytes))
    return false;
  cudaGetLastError();
  trim();
  return true;
}

CLAD_INLINE Block Pool::take(int device, size_t bytes, Stream stream,
                             const char *purpose) {
  cudaMemPool_t pool = poolOf(device);
  const OnDevice on(pool ? stream.device : device);
  void *base = nullptr;
  cudaError_t code;
  do
    code = pool ? cudaMallocFromPoolAsync(&base, bytes, pool, stream.handle)
                : cudaMalloc(&base, bytes);
  while (hasMadeRoom(code, bytes, device));
  checkAllocation(code, bytes, purpose);
  Meter::add(bytes);
  return {static_cast<char *>(base), bytes, {Space::Device, device}};
}

CLAD_INLINE Block Pool::takeHostVisible(Location location, size_t bytes,
                                        const char *purpose) {
  Block block = reuse(location.space, bytes);
  if (!block.base) {
    void *base = nullptr;
    checkAllocation(location.space == Space::Managed
                        ? cudaMallocManaged(&base, bytes, cudaMemAttachGlobal)
                        : cudaHostAlloc(&base, bytes, cudaHostAllocPortable),
                    bytes, purpose);
    block = {static_cast<char *>(base), bytes, location, bufferIdOf(base)};
    const std::lock_guard lock(mutex);
    closeAtExit();
  }
  Meter::add(block.bytes);
  return block;
}

CLAD_INLINE cudaError_t Pool::give(Block &block, Stream stream) noexcept {
  Block given = block;
  block = {};
  if (!given.base)
    return cudaSuccess;
  Meter::counts().heldBytes -= given.bytes;
  if (given.location.space != Space::Device)
    return given.id ? evict(instance().cache(given)) : destroy(given);
  if (!instance().devices[given.location.device].pool)
    return cudaFree(given.base);
  const OnDevice on(stream.device);
  return cudaFreeAsync(given.base, stream.handle);
}

CLAD_INLINE PinnedSets Pool::takePinned() {
  PinnedSets taken;
  {
    const std::lock_guard lock(mutex);
    if (!pinned.empty())
      taken.splice(taken.end(), pinned, pinned.begin());
  }
  if (taken.empty() || !survives(taken.front().blocks.front()))
    return PinnedSets(1);
  cudaEventSynchronize(taken.front().idle);
  cudaEventDestroy(taken.front().idle);
  return taken;
}

CLAD_INLINE void Pool::givePinned(PinnedSets &sets, Stream stream) noexcept {
  const OnDevice on(stream.device);
  cudaEvent_t &event = sets.front().idle;
  if (cudaEventCreateWithFlags(&event, cudaEventDisableTiming) != cudaSuccess) {
    for (const Block &block : sets.front().blocks)
      destroy(block);
    return;
  }
  cudaEventRecord(event, stream.handle);
  const std::lock_guard lock(mutex);
  pinned.splice(pinned.end(), sets);
  closeAtExit();
}

CLAD_INLINE void Pool::share(const Block &block, int guest) {
  if (block.location.space != Space::Device || block.location.device == guest)
    return;
  const std::lock_guard lock(mutex);
  OfDevice &owner = devices[block.location.device];
  if (!owner.pool || owner.guests >> guest & 1)
    return;
  cudaMemAccessDesc access{};
  access.location.type = cudaMemLocationTypeDevice;
  access.location.id = guest;
  access.flags = cudaMemAccessFlagsProtReadWrite;
  check(cudaMemPoolSetAccess(owner.pool, &access, 1), "cudaMemPoolSetAccess");
  owner.guests |= 1U << guest;
}

CLAD_INLINE size_t Pool::availableBytes(int device) {
  const OnDevice on(device);
  size_t free = 0, total = 0;
  check(cudaMemGetInfo(&free, &total), "cudaMemGetInfo");
  unsigned long long reserved = 0, used = 0;
  if (cudaMemPool_t pool = poolOf(device)) {
    check(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrReservedMemCurrent,
                                  &reserved),
          "cudaMemPoolGetAttribute");
    check(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &used),
          "cudaMemPoolGetAttribute");
  }
  return free + (reserved > used ? reserved - used : 0);
}

CLAD_INLINE void Pool::trim() {
  const std::lock_guard lock(mutex);
  check(evictAll(), "releasing cached memory");
  for (int device = 0; device < MaxDevices; ++device) {
    if (!devices[device].pool)
      continue;
    // The pool gives up only what the host knows to be free.
    const OnDevice on(device);
    check(cudaDeviceSynchronize(), "cudaDeviceSynchronize");
    check(cudaMemPoolTrimTo(devices[device].pool, 0), "cudaMemPoolTrimTo");
  }
}

CLAD_INLINE void Pool::checkAllocation(cudaError_t code, size_t bytes,
                                       const char *purpose) {
  if (code == cudaSuccess)
    return;
  char operation[128];
  std::snprintf(operation, sizeof(operation), "allocating %zu bytes for %s",
                bytes, purpose);
  check(code, operation);
}

CLAD_INLINE cudaMemPool_t Pool::poolOf(int device) {
  const std::lock_guard lock(mutex);
  OfDevice &mine = devices[device];
  if (!mine.opened &&
      deviceAttribute(cudaDevAttrMemoryPoolsSupported, device)) {
    cudaMemPoolProps properties{};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location.type = cudaMemLocationTypeDevice;
    properties.location.id = device;
    check(cudaMemPoolCreate(&mine.pool, &properties), "cudaMemPoolCreate");
    mine.opened = true;
    closeAtExit();
    unsigned long long keep = ~0ULL;
    check(cudaMemPoolSetAttribute(mine.pool, cudaMemPoolAttrReleaseThreshold,
                                  &keep),
          "cudaMemPoolSetAttribute");
  }
  mine.opened = true;
  return mine.pool;
}

CLAD_INLINE Block Pool::reuse(Space space, size_t bytes) {
  const std::lock_guard lock(mutex);
  for (size_t i = idle.size(); i-- > 0;) {
    const Block block = idle[i];
    if (block.location.space != space || block.bytes < bytes ||
        block.bytes / 2 > bytes)
      continue;
    idle.erase(idle.begin() + i);
    if (survives(block))
      return block;
  }
  return {};
}

CLAD_INLINE Block Pool::cache(Block block) {
  const std::lock_guard lock(mutex);
  Block oldest;
  if (idle.size() == CacheSize) {
    oldest = idle[0];
    idle.erase(idle.begin());
  }
  idle.push_back(block);
  return oldest;
}

CLAD_INLINE cudaError_t Pool::evictAll() {
  cudaError_t result = cudaSuccess;
  for (const Block &block : idle)
    if (const cudaError_t code = evict(block))
      result = code;
  idle.clear();
  for (const PinnedSet &set : pinned) {
    if (survives(set.blocks.front()))
      cudaEventDestroy(set.idle);
    for (const Block &block : set.blocks)
      if (const cudaError_t code = evict(block))
        result = code;
  }
  pinned.clear();
  return result;
}

CLAD_INLINE void Pool::closeAtExit() {
  if (closes)
    return;
  closes = true;
  std::atexit([] {
    Pool &self = instance();
    const std::lock_guard lock(self.mutex);
    self.evictAll();
    for (OfDevice &device : self.devices) {
      if (device.pool)
        cudaMemPoolDestroy(device.pool);
      device = {};
    }
    self.closes = false;
  });
}

CLAD_INLINE char *Scratch::take(Stream user, size_t bytes,
                                const char *purpose) {
  stream = user;
  taken = Pool::instance().take(stream.device, bytes, stream, purpose);
  return taken.base;
}

} // namespace detail

CLAD_INLINE void release_memory() { detail::Pool::instance().trim(); }

CLAD_INLINE MemoryUse last_call_memory() { return detail::Meter::counts().use; }

} // namespace clad
