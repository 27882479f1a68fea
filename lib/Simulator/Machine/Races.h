// The race detector. It remembers the last write and two readers of each word,
// and asks whether each new access is ordered after them. So it finds a race
// whichever of the two accesses happens to run first.

#ifndef CUCLAD_SIMULATOR_MACHINE_RACES_H
#define CUCLAD_SIMULATOR_MACHINE_RACES_H

#include "Support/Locations.h"

#include <array>
#include <cstdint>
#include <cstdlib>
#include <memory>

namespace cuclad::sim {

class BlockOrder;
struct Allocation;
struct Operation;

enum class AccessKind : uint8_t {
  Read,
  Atomic,
  Write,
  /// Only in the history: unordered threads have stored one same value.
  AgreedWrite,
};

/// An access as the history holds it. All zeros is no access.
struct AccessRecord {
  /// Counts the blocks of the whole process. A copy counts as one block.
  uint32_t Block;
  uint32_t Time;
  uint32_t Thread : 10;
  uint32_t Site : SiteBits;
  uint32_t Kind : 2;
};

struct Cell {
  AccessRecord Write;
  /// Reads and atomics, the latest first.
  std::array<AccessRecord, 2> Uses;
};

/// The history of a buffer. Cells start 8 bytes wide, and split when a
/// narrower access comes.
class Shadow {
public:
  void reset(size_t NewBytes);
  bool isBlank() const { return !Cells; }

  /// Returns the first cell of a range, which then ends at a cell's end too.
  Cell *cellsAt(size_t Offset, size_t Size) {
    const size_t End = Offset + Size == Bytes ? 0 : Offset + Size;
    if (!Cells || ((Offset | End) & (cellBytes() - 1)))
      refine(Offset | End);
    return Cells.get() + (Offset >> Shift);
  }
  size_t cellBytes() const { return size_t{1} << Shift; }

private:
  struct Free {
    void operator()(Cell *Memory) const { std::free(Memory); }
  };
  static constexpr unsigned WidestShift = 3;

  void refine(size_t Boundaries);

  std::unique_ptr<Cell, Free> Cells;
  size_t Bytes = 0;
  unsigned Shift = WidestShift;
};

/// The buffer that one instruction last read. Most reads are of inputs that
/// many blocks share, and this lets them skip the full check.
class ReadWindow {
public:
  /// Call this after a read of \p Buffer has passed the full check.
  void open(Allocation &Buffer, size_t ReadSize);

  /// Ends every window, as cells have moved or a new operation starts.
  static void closeAll() { ++Generation; }

  /// Returns where the bytes are, if the read can
  /// neither race nor add to the history. Otherwise returns null.
  char *tryRead(const void *Address, size_t ReadSize) const {
    const size_t Offset = reinterpret_cast<uintptr_t>(Address) - Base;
    if (OpenedIn != Generation || ReadSize != Size || Offset >= End ||
        ((Offset | Base) & (Size - 1)))
      return nullptr;
    // A later write conflicts with a reader in at least one of two blocks.
    const Cell *Last = Cells + ((Offset + Size - 1) >> Shift);
    for (const Cell *Word = Cells + (Offset >> Shift); Word <= Last; ++Word)
      if (Word->Write.Block >= Horizon || Word->Uses[1].Block < FirstBlock ||
          Word->Uses[0].Block == Word->Uses[1].Block)
        return nullptr;
    return Data + Offset;
  }

private:
  static inline uint64_t Generation = 1;

  uint64_t OpenedIn = 0;
  uintptr_t Base = 0;
  size_t End = 0;
  size_t Size = 0;
  char *Data = nullptr;
  const Cell *Cells = nullptr;
  unsigned Shift = 0;
  uint32_t Horizon = 0;
  uint32_t FirstBlock = 0;
};

/// An access that is about to happen.
struct Access {
  AccessKind Kind = AccessKind::Read;
  size_t Offset = 0;
  size_t Size = 0;
  /// What a write stores. Null for a free, which agrees with no other write.
  const char *Stored = nullptr;
  /// Null for a copy, a memset or a free.
  const BlockOrder *Block = nullptr;
  unsigned Thread = 0;
  SiteId Site = 0;
};

/// Later accesses belong to \p Started.
void beginOperation(const Operation &Started);

/// Returns the serial number of a block that starts in the running kernel.
uint32_t beginBlock(const std::array<uint32_t, 3> &Index,
                    const std::array<uint32_t, 3> &Size);

/// These end the process with a report if \p New races with an earlier access.
void checkGlobalAccess(Allocation &Buffer, const Access &New);
void checkSharedAccess(Shadow &History, const char *Data, const Access &New);

} // namespace cuclad::sim

#endif
