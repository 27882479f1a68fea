// Temporary memory, kept between calls: cudaMalloc and cudaFree would dominate
// a short gradient, and would make it wait for the whole device.
#pragma once

#include "Driver.h"

namespace clad {

/// What a gradient call used, in bytes over all devices.
struct MemoryUse {
  size_t peakBytes = 0;         ///< Shadows, snapshots, tapes and staging.
  size_t shadowBytes = 0;       ///< All shadows, pinned and managed too.
  size_t peakSnapshotBytes = 0; ///< The part that the budget bounds.
  size_t replayedOperations = 0;
};

namespace detail {

/// Counts for the calls of one thread. Nested calls count with the outermost.
class Meter : Immovable {
public:
  struct Counts {
    MemoryUse use;
    size_t heldBytes = 0;
    int depth = 0;
  };

  static Counts &counts() {
    static thread_local Counts ofThread;
    return ofThread;
  }

  static void add(size_t bytes) {
    Counts &now = counts();
    now.heldBytes += bytes;
    now.use.peakBytes = greater(now.use.peakBytes, now.heldBytes);
  }

  Meter() {
    if (counts().depth++ == 0)
      counts().use = {};
  }
  ~Meter() { --counts().depth; }
};

struct Block {
  char *base = nullptr;
  size_t bytes = 0;
  Home home;
  unsigned long long id = 0; ///< The driver's, if the host can see the block.
};

/// Device memory comes from a stream-ordered CUDA pool of our own on each
/// device. CUDA has none for pinned and managed memory, so a few blocks of
/// those are cached.
class Pool {
public:
  static Pool &instance() {
    static Pool pool;
    return pool;
  }

  /// Memory on \p device, for use after what \p lane has been given so far.
  Block take(int device, size_t bytes, Lane lane, const char *purpose) {
    cudaMemPool_t pool = poolOf(device);
    const OnDevice on(pool ? lane.device : device);
    void *base = nullptr;
    checkAllocation(
        pool ? cudaMallocFromPoolAsync(&base, bytes, pool, lane.stream)
             : cudaMalloc(&base, bytes),
        bytes, purpose);
    Meter::add(bytes);
    return {static_cast<char *>(base), bytes, {Space::Device, device}};
  }

  Block takeHostVisible(Home home, size_t bytes, const char *purpose) {
    Block block = reuse(home.space, bytes);
    if (!block.base) {
      void *base = nullptr;
      checkAllocation(home.space == Space::Managed
                          ? cudaMallocManaged(&base, bytes, cudaMemAttachGlobal)
                          : cudaHostAlloc(&base, bytes, cudaHostAllocPortable),
                      bytes, purpose);
      block = {static_cast<char *>(base), bytes, home, bufferIdOf(base)};
      const Lock lock(mutex);
      closeAtExit();
    }
    Meter::add(block.bytes);
    return block;
  }

  /// \p lane must be ordered after every use of a device block. A block that
  /// the host can see must be idle.
  cudaError_t give(Block &block, Lane lane) noexcept {
    Block given = block;
    block = {};
    if (!given.base)
      return cudaSuccess;
    Meter::counts().heldBytes -= given.bytes;
    if (given.home.space != Space::Device)
      return given.id ? evict(cache(given)) : destroy(given);
    if (!devices[given.home.device].pool)
      return cudaFree(given.base);
    const OnDevice on(lane.device);
    return cudaFreeAsync(given.base, lane.stream);
  }

  /// Lets kernels on \p guest use a block. cudaDeviceEnablePeerAccess, which
  /// the user has called for the primal, does not cover pools.
  void share(const Block &block, int guest) {
    if (block.home.space != Space::Device || block.home.device == guest)
      return;
    const Lock lock(mutex);
    OfDevice &owner = devices[block.home.device];
    if (!owner.pool || owner.guests >> guest & 1)
      return;
    cudaMemAccessDesc access{};
    access.location.type = cudaMemLocationTypeDevice;
    access.location.id = guest;
    access.flags = cudaMemAccessFlagsProtReadWrite;
    check(cudaMemPoolSetAccess(owner.pool, &access, 1), "cudaMemPoolSetAccess");
    owner.guests |= 1U << guest;
  }

  /// What is free on \p device, counting what the pool keeps idle.
  size_t availableBytes(int device) {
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

  void trim() {
    const Lock lock(mutex);
    while (cached > 0)
      check(evict(idle[--cached]), "releasing cached memory");
    for (int device = 0; device < MaxDevices; ++device) {
      if (!devices[device].pool)
        continue;
      // The pool gives up only what the host knows to be free.
      const OnDevice on(device);
      check(cudaDeviceSynchronize(), "cudaDeviceSynchronize");
      check(cudaMemPoolTrimTo(devices[device].pool, 0), "cudaMemPoolTrimTo");
    }
  }

private:
  static constexpr int CacheSize = 32;

  struct OfDevice {
    cudaMemPool_t pool = nullptr; ///< Stays null if the device offers none.
    unsigned guests = 0;
    bool opened = false;
  };

  static void checkAllocation(cudaError_t code, size_t bytes,
                              const char *purpose) {
    if (code == cudaSuccess)
      return;
    char operation[128];
    std::snprintf(operation, sizeof(operation), "allocating %zu bytes for %s",
                  bytes, purpose);
    check(code, operation);
  }

  cudaMemPool_t poolOf(int device) {
    const Lock lock(mutex);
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

  Block reuse(Space space, size_t bytes) {
    const Lock lock(mutex);
    for (int i = cached - 1; i >= 0; --i) {
      const Block block = idle[i];
      if (block.home.space != space || block.bytes < bytes ||
          block.bytes / 2 > bytes)
        continue;
      remove(i);
      if (survives(block))
        return block;
    }
    return {};
  }

  /// Returns the block that had to make room, if any.
  Block cache(Block block) {
    const Lock lock(mutex);
    Block oldest;
    if (cached == CacheSize) {
      oldest = idle[0];
      remove(0);
    }
    idle[cached++] = block;
    return oldest;
  }

  void remove(int i) {
    for (--cached; i < cached; ++i)
      idle[i] = idle[i + 1];
  }

  /// cudaDeviceReset frees cached blocks without telling us, and the program
  /// may then be given their addresses. It leaves the devices' pools alone.
  static bool survives(const Block &block) {
    return bufferIdOf(block.base) == block.id;
  }

  static cudaError_t evict(const Block &block) {
    return block.base && survives(block) ? destroy(block) : cudaSuccess;
  }

  static cudaError_t destroy(const Block &block) {
    return block.home.space == Space::Managed ? cudaFree(block.base)
                                              : cudaFreeHost(block.base);
  }

  /// Registered after CUDA has started, so it runs before CUDA shuts down.
  void closeAtExit() {
    if (closes)
      return;
    closes = true;
    std::atexit([] {
      Pool &self = instance();
      const Lock lock(self.mutex);
      while (self.cached > 0)
        evict(self.idle[--self.cached]);
      for (OfDevice &device : self.devices) {
        if (device.pool)
          cudaMemPoolDestroy(device.pool);
        device = {};
      }
      self.closes = false;
    });
  }

  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  OfDevice devices[MaxDevices];
  Block idle[CacheSize];
  int cached = 0;
  bool closes = false;
};

/// Device memory that one lane uses until the end of a scope.
class Scratch : Immovable {
public:
  ~Scratch() { Pool::instance().give(block, lane); }

  char *take(Lane user, size_t bytes, const char *purpose) {
    lane = user;
    block = Pool::instance().take(lane.device, bytes, lane, purpose);
    return block.base;
  }

  void give() { check(Pool::instance().give(block, lane), "cudaFreeAsync"); }
  char *base() const { return block.base; }

private:
  Block block;
  Lane lane;
};

} // namespace detail

/// Returns the pool's idle memory to the devices, after waiting for them.
inline void release_memory() { detail::Pool::instance().trim(); }

/// What this thread's latest gradient call used.
inline MemoryUse last_call_memory() { return detail::Meter::counts().use; }

} // namespace clad
