// Every buffer that a device can reach.
//
// In checking mode a device address is not where the bytes are: it lies in a
// range that nobody may touch, so the host faults there as it does with a real
// GPU, and kernels and copies translate it.

#ifndef CUCLAD_SIMULATOR_MACHINE_MEMORY_H
#define CUCLAD_SIMULATOR_MACHINE_MEMORY_H

#include "Machine/Clock.h"
#include "Machine/Races.h"
#include "Support/Locations.h"

#include <map>
#include <memory>
#include <string>
#include <vector>

namespace cuclad::sim {

enum class MemoryKind : uint8_t {
  Device,
  Pooled,
  /// From cuMemAddressReserve. Only its chunks exist.
  Reserved,
  /// From `malloc` in a kernel.
  Heap,
  /// A `__device__` or `__constant__` variable.
  Variable,
  Managed,
  Pinned,
  Registered,
  /// A string or a constant table inside compiled device code.
  Literal,
};

struct Allocation {
  MemoryKind Kind = MemoryKind::Device;
  int Device = 0;
  /// The address that the program sees.
  char *Base = nullptr;
  /// Where the bytes are.
  char *Data = nullptr;
  size_t Size = 0;
  /// Unlike its address, no other allocation ever has this.
  uint64_t Id = 0;
  /// The offsets and sizes of what is mapped in a reservation.
  std::map<size_t, size_t> Chunks;
  unsigned Flags = 0;
  /// A `__constant__` variable.
  bool IsConstant = false;
  /// The program has asked to free it, which a stream may do later.
  bool Released = false;
  bool Freed = false;
  /// The bytes in use in its pool, which it may outlive.
  std::shared_ptr<uint64_t> PoolBytes;
  /// The devices that its pool lets in.
  uint32_t Guests = 0;
  /// Where a stream-ordered allocation starts to exist.
  StreamPoint Birth;
  /// A variable's name, or the kernel's line that allocated from the heap.
  std::string Label;
  HostTrace AllocatedAt;
  HostTrace ReleasedAt;
  Shadow History;

  bool isOnHost() const {
    return Kind == MemoryKind::Pinned || Kind == MemoryKind::Registered;
  }
  /// Wraps around for an address below the base.
  size_t offsetOf(const void *Address) const {
    return reinterpret_cast<uintptr_t>(Address) -
           reinterpret_cast<uintptr_t>(Base);
  }
  bool contains(const void *Address, size_t Bytes) const {
    return offsetOf(Address) < Size && Bytes <= Size - offsetOf(Address) &&
           (Kind != MemoryKind::Reserved || isMapped(offsetOf(Address), Bytes));
  }
  bool isMapped(size_t Offset, size_t Bytes) const;
  char *dataAt(const void *Address) const { return Data + offsetOf(Address); }

  /// For example "64 bytes of device memory allocated at main.cu:7".
  std::string describe() const;
};

/// Returns null if the device has no room. The contents are not yet poisoned.
Allocation *allocate(MemoryKind Kind, int Device, size_t Size,
                     size_t Alignment = 1);

/// Lets later allocations have the addresses of those that were freed.
void reuseAddresses();

/// Records memory that someone else owns.
Allocation &adopt(MemoryKind Kind, int Device, void *Base, size_t Size);

/// Fills fresh memory with ones, which read as NaN or as -1.
void poison(void *Data, size_t Size);

/// Gives the bytes back to the device's budget; the contents stay usable.
void release(Allocation &Buffer);

/// Releases \p Buffer if need be, and ends its life.
void deallocate(Allocation &Buffer);

/// Returns the allocation around \p Address, or null. Checking mode also finds
/// freed ones.
Allocation *findAllocation(const void *Address);

/// Like findAllocation, but only what the program has not released.
Allocation *findLive(const void *Address);

std::vector<Allocation *> liveAllocations();

/// Whether \p Address lies in the ranges that allocations come from.
bool isSimulatedAddress(const void *Address);

/// Says where a bad address lies relative to the nearest allocation.
std::string describeAddress(const void *Address);

} // namespace cuclad::sim

#endif
