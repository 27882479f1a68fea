// Copies of what an allocation once held, and the budget for them.
#pragma once

#include "Allocations.h"

namespace clad::detail {

struct Step;

/// The contents of an allocation between two writes. Operations are numbered in
/// the order in which the host issued them.
struct Version {
  Allocation *of = nullptr;
  size_t born = 0;          ///< The first operation that could see it.
  size_t dies = ~size_t(0); ///< The operation that overwrote it.
  /// The recorded operation that can make it again, if there is one.
  Step *producer = nullptr;
  int readers = 0;          ///< The pullbacks that have yet to read it.
  bool feedsReplay = false; ///< A recorded operation starts from it.
  bool wanted = false;      ///< A mark, while a replay is planned.

  Block snapshot;
  Stamp taken;
  Uses snapshotUses;

  bool isUsed() const { return readers > 0 || feedsReplay; }
  bool isAvailable() const { return snapshot.base || of->current == this; }
};

inline std::atomic<size_t> chosenBudget;

class Snapshots : Immovable {
public:
  explicit Snapshots(Timeline &order) : timeline(order) {}

  size_t heldBytes() const { return held; }

  /// Whether \p more bytes would pass one \p share of the budget.
  bool exceeds(size_t more, size_t share, int device);

  /// Known once exceeds has returned true.
  size_t budget() const { return limit; }

  /// Copies \p version, which its allocation holds now.
  void take(Version &version, StreamId streamId);

  /// Copies a whole allocation. Other streams may be writing other parts of it.
  Stamp copyFromAllocation(const Block &to, Allocation &from,
                           StreamId streamId);

  /// Puts \p version back into its allocation.
  void load(Version &version, StreamId streamId);

  void drop(Version &version);

  /// Memory within the budget that is not a whole allocation's copy.
  Block takeLog(int device, size_t bytes, Stream stream);

  cudaError_t give(Block &block, Stream stream) noexcept {
    held -= block.bytes;
    return Pool::give(block, stream);
  }

private:
  Timeline &timeline;
  size_t held = 0, limit = 0;
};

} // namespace clad::detail
