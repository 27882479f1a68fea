// Temporary memory, kept between calls: cudaMalloc and cudaFree would dominate
// a short gradient, and would make it wait for the whole device.
#pragma once

#include "Driver.h"

#include <list>
#include <mutex>

namespace clad::detail {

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

  static void add(size_t bytes);

  Meter() {
    if (counts().depth++ == 0)
      counts().use = {};
  }
  ~Meter() { --counts().depth; }
};

struct Block {
  char *base = nullptr;
  size_t bytes = 0;
  Location location;
  unsigned long long id = 0; ///< The driver's, if the host can see the block.
};

/// The pinned memory of a HostStore, in blocks of one size.
struct PinnedSet {
  std::vector<Block> blocks;
  cudaEvent_t idle = nullptr; ///< Follows its last call's copies.
};
/// A list, so that a set can change hands without an allocation.
using PinnedSets = std::list<PinnedSet>;

/// Device memory comes from a stream-ordered CUDA pool of our own on each
/// device. CUDA has none for pinned and managed memory, so a few blocks of
/// those are cached.
class Pool {
public:
  static Pool &instance() {
    // Never destroyed: a static object's destructor may call a gradient.
    static Pool &pool = *new Pool;
    return pool;
  }

  /// Asked to free some of the given number of bytes when a device is full. It
  /// returns whether it has.
  static inline std::atomic<bool (*)(size_t)> giveWay;

  /// After \p code from allocating on \p device: whether to try again.
  bool hasMadeRoom(cudaError_t code, size_t bytes, int device);

  /// Memory on \p device, for use after what \p stream has been given so far.
  Block take(int device, size_t bytes, Stream stream, const char *purpose);

  Block takeHostVisible(Location location, size_t bytes, const char *purpose);

  /// \p stream must be ordered after every use of a device block. A block that
  /// the host can see must be idle.
  static cudaError_t give(Block &block, Stream stream) noexcept;

  /// A list of one idle set, which may be empty. Pinning is slow, and to free
  /// it waits for the devices.
  PinnedSets takePinned();
  /// \p stream must be ordered after every use.
  void givePinned(PinnedSets &sets, Stream stream) noexcept;

  /// Lets kernels on \p guest use a block. cudaDeviceEnablePeerAccess, which
  /// the user has called for the primal, does not cover pools.
  void share(const Block &block, int guest);

  /// What is free on \p device, counting what the pool keeps idle.
  size_t availableBytes(int device);

  void trim();

private:
  static constexpr size_t CacheSize = 32;

  struct OfDevice {
    cudaMemPool_t pool = nullptr; ///< Stays null if the device offers none.
    unsigned guests = 0;
    bool opened = false;
  };

  /// With all the room that it needs, so that give cannot fail.
  Pool() { idle.reserve(CacheSize); }

  static void checkAllocation(cudaError_t code, size_t bytes,
                              const char *purpose);

  cudaMemPool_t poolOf(int device);

  Block reuse(Space space, size_t bytes);

  /// Returns the block that had to make room, if any.
  Block cache(Block block);

  cudaError_t evictAll();

  /// cudaDeviceReset frees cached blocks without telling us, and the program
  /// may then be given their addresses. It leaves the devices' pools alone.
  static bool survives(const Block &block) {
    return bufferIdOf(block.base) == block.id;
  }

  static cudaError_t evict(const Block &block) {
    return block.base && survives(block) ? destroy(block) : cudaSuccess;
  }

  static cudaError_t destroy(const Block &block) {
    return block.location.space == Space::Managed ? cudaFree(block.base)
                                                  : cudaFreeHost(block.base);
  }

  /// Registered after CUDA has started, so it runs before CUDA shuts down.
  void closeAtExit();

  std::mutex mutex;
  OfDevice devices[MaxDevices];
  std::vector<Block> idle; ///< The oldest is first.
  PinnedSets pinned;
  bool closes = false;
};

/// Device memory that one stream uses until the end of a scope.
class Scratch : Immovable {
public:
  ~Scratch() { Pool::give(taken, stream); }

  char *take(Stream user, size_t bytes, const char *purpose);

  void give() { check(Pool::give(taken, stream), "cudaFreeAsync"); }
  char *base() const { return taken.base; }

private:
  Block taken;
  Stream stream;
};

} // namespace clad::detail
