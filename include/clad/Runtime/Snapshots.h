// Copies of what an allocation once held, and the budget for them.
#pragma once

#include "Allocations.h"

namespace clad {
namespace detail {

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

inline size_t &chosenBudget() {
  static size_t bytes = 0;
  return bytes;
}

class Snapshots : Immovable {
public:
  explicit Snapshots(Timeline &order) : timeline(order) {}

  size_t heldBytes() const { return held; }

  /// Whether \p more bytes would pass one \p share of the budget.
  bool exceeds(size_t more, size_t share, int device) {
    // Asking the driver takes longer than a small gradient does.
    constexpr size_t alwaysAffordable = 4 << 20;
    if (!limit)
      limit = __atomic_load_n(&chosenBudget(), __ATOMIC_RELAXED);
    if (!limit) {
      static const size_t fromEnvironment =
          environmentBytes("CUCLAD_MEMORY_BUDGET");
      limit = fromEnvironment;
    }
    if (!limit && held + more <= alwaysAffordable)
      return false;
    if (!limit)
      limit = held + Pool::instance().availableBytes(device) / 5 * 3 + 1;
    return held + more > limit / share;
  }

  /// Known once exceeds has returned true.
  size_t budget() const { return limit; }

  /// Copies \p version, which its allocation holds now.
  void take(Version &version, Track track) {
    Allocation &from = *version.of;
    const Lane lane = timeline.lane(track);
    version.snapshot = Pool::instance().take(
        from.hostCanSee() ? lane.device : from.home.device, from.bytes, lane,
        "a snapshot");
    held += from.bytes;
    size_t &peak = Meter::counts().use.peakSnapshotBytes;
    peak = greater(peak, held);
    version.taken = copyFromAllocation(version.snapshot, from, track);
    version.snapshotUses.note(version.taken);
  }

  /// Copies a whole allocation. Other streams may be writing other parts of it.
  Stamp copyFromAllocation(const Block &to, Allocation &from, Track track) {
    timeline.wait(track, from.byUser);
    timeline.wait(track, from.rewritten);
    copyBytes(to.base, to.home, from.base, from.home, from.bytes,
              timeline.lane(track), "taking a snapshot");
    const Stamp done = timeline.stamp(track);
    from.byRuntime.note(done);
    return done;
  }

  /// Puts \p version back into its allocation.
  void load(Version &version, Track track) {
    Allocation &to = *version.of;
    timeline.wait(track, to.byUser);
    timeline.wait(track, to.byRuntime);
    timeline.wait(track, version.taken);
    copyBytes(to.base, to.home, version.snapshot.base, version.snapshot.home,
              to.bytes, timeline.lane(track), "restoring a snapshot");
    to.noteOurWrite(timeline.stamp(track));
    version.snapshotUses.note(to.rewritten);
  }

  void drop(Version &version) {
    if (!version.snapshot.base)
      return;
    const Track last = version.snapshotUses.back().track;
    timeline.wait(last, version.snapshotUses);
    version.snapshotUses.clear();
    check(give(version.snapshot, timeline.lane(last)), "cudaFreeAsync");
  }

  /// Memory within the budget that is not a whole allocation's copy.
  Block takeLog(int device, size_t bytes, Lane lane) {
    const Block log = Pool::instance().take(device, bytes, lane, "a snapshot");
    held += bytes;
    return log;
  }

  cudaError_t give(Block &block, Lane lane) noexcept {
    held -= block.bytes;
    return Pool::instance().give(block, lane);
  }

private:
  Timeline &timeline;
  size_t held = 0, limit = 0;
};

} // namespace detail

/// Bounds the snapshots of later gradient calls; beyond it they recompute. Zero
/// restores the default: CUCLAD_MEMORY_BUDGET, or 60% of free memory.
inline void set_memory_budget(size_t bytes) {
  __atomic_store_n(&detail::chosenBudget(), bytes, __ATOMIC_RELAXED);
}

} // namespace clad
