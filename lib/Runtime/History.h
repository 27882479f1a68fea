// Keeps, for each pullback, the memory as its launch saw it.
//
// A launch marks the versions that its pullback reads, and whatever overwrites
// a marked version first takes a snapshot. That is all, for most calls. Once
// the snapshots fill an eighth of the budget, operations are also recorded. If
// they then fill all of it, only the versions alive at every stride-th
// operation stay, the stride doubling as needed, and the reverse sweep
// recomputes the others.
#pragma once

#include "Replay.h"

namespace clad::detail {

class History : Immovable {
public:
  explicit History(Timeline &order)
      : snapshots(order), replayer(order, snapshots), timeline(order) {}

  Snapshots snapshots;
  Replayer replayer;

  /// The number of the next operation.
  size_t now() const { return clock; }
  bool isRecording() const { return recording; }

  /// Call before issuing one of the user's operations on \p streamId.
  void prepare(Accesses &accesses, StreamId streamId, bool replayable);

  Step *addStep(Operation issue);

  /// Call after issuing it. \p step, the last one added, can issue it again.
  void commit(Accesses &accesses, StreamId streamId, Step *step);

  /// For a write that happens at once, on the host or on a stream unknown to
  /// us.
  void prepareUnseenWrite(Allocation &allocation);

  /// Makes the versions that operation \p index's pullback reads available.
  void recall(const Accesses &reads, size_t index);

  /// Whether the pullback of operation \p index is the last to need a snapshot.
  static bool isLastUse(const Version &version, size_t index) {
    return version.of->current != &version && version.readers == 1 &&
           (!version.feedsReplay || version.born >= index);
  }

  /// Call after issuing that pullback.
  void release(const Accesses &reads, size_t index);

  /// The timeline must have been joined or drained.
  cudaError_t freeAll() noexcept;

private:
  Version &current(Allocation &allocation);

  /// The current version is about to be overwritten.
  void retire(Allocation &allocation, StreamId streamId);

  void noteUnversioned(Allocation &allocation);

  bool isKept(const Version &version) const;

  /// Once replays are certain, they get half of what can be spared.
  bool isOverBudget(size_t more, int device) {
    const size_t forReplays = stride ? recomputableBytes + more : 0;
    return recording && snapshots.exceeds(more + forReplays, 1, device);
  }

  void thin();

  /// A current version has a snapshot only while a replay has displaced it.
  void discard(Version &version) {
    if (version.of->current != &version)
      snapshots.drop(version);
  }

  /// The reverse sweep has passed these, so nothing needs their results.
  void forgetStepsFrom(size_t index);

  Timeline &timeline;
  std::deque<Version> versions;
  std::deque<Step> steps;
  /// Written since recording began, perhaps by something that was not recorded.
  std::vector<Allocation *> unversioned;
  size_t clock = 0;
  bool recording = false;
  /// Zero while every version that a pullback reads is kept.
  size_t stride = 0;
  size_t recomputableBytes = 0;
};

} // namespace clad::detail
