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

  ~History() {
    for (const Step *step : steps)
      delete step;
    for (const Version *version : versions)
      delete version;
  }

  Snapshots snapshots;
  Replayer replayer;

  /// The number of the next operation.
  size_t now() const { return clock; }
  bool isRecording() const { return recording; }

  /// Call before issuing one of the user's operations on \p track.
  void prepare(Accesses &accesses, Track track, bool replayable) {
    replayer.putBackAll();
    size_t atRisk = 0;
    for (Access &access : accesses) {
      if (access.pulled)
        ++(access.before = &current(*access.of))->readers;
      if (access.writes && access.of->current && access.of->current->isUsed())
        atRisk += access.of->bytes;
    }
    if (!recording && atRisk)
      recording = snapshots.exceeds(atRisk, 8, timeline.lane(track).device);
    for (Access &access : accesses) {
      if (recording && replayable && !access.replacesAll)
        (access.before = &current(*access.of))->feedsReplay = true;
      if (access.writes) {
        retire(*access.of, track);
        timeline.wait(track, access.of->byRuntime);
      } else {
        timeline.wait(track, access.of->rewritten);
      }
    }
  }

  Step *addStep(Closure issue) {
    steps.makeRoom();
    return steps.push(new Step(issue));
  }

  /// Call after issuing it. \p step, the last one added, can issue it again.
  void commit(Accesses &accesses, Track track, Step *step) {
    if (step) {
      step->index = clock;
      step->track = track;
      step->where = Site::current();
    }
    ++clock;
    const Stamp done = timeline.stamp(track);
    for (Access &access : accesses) {
      access.of->byUser.note(done);
      timeline.condense(access.of->byUser);
      if (!step)
        continue;
      if (access.writes)
        (access.after = &current(*access.of))->producer = step;
      step->accesses.push(access);
    }
  }

  /// For a write that happens at once, on the host or on a stream unknown to
  /// us.
  void prepareUnseenWrite(Allocation &allocation) {
    replayer.putBack(allocation);
    if (!allocation.byUser.empty())
      retire(allocation, allocation.byUser.back().track);
    timeline.waitOnHost(allocation.byRuntime, "taking a snapshot");
  }

  /// Makes the versions that operation \p index's pullback reads available.
  void recall(const Accesses &reads, size_t index) {
    forgetStepsFrom(index + 1);
    if (stride == 0)
      return;
    // A replay must have a version to put back.
    for (Allocation *allocation : unversioned)
      current(*allocation);
    unversioned.clear();
    replayer.recompute(steps, reads);
    replayer.putBackVisible(index);
  }

  /// Whether the pullback of operation \p index is the last to need a snapshot.
  static bool isLastUse(const Version &version, size_t index) {
    return version.of->current != &version && version.readers == 1 &&
           (!version.feedsReplay || version.born >= index);
  }

  /// Call after issuing that pullback.
  void release(const Accesses &reads, size_t index) {
    for (const Access &read : reads) {
      --read.before->readers;
      if (!read.before->isUsed() || read.before->born >= index)
        discard(*read.before);
    }
    forgetStepsFrom(index);
  }

  /// The timeline must have been joined or drained.
  cudaError_t freeAll() noexcept {
    cudaError_t result = cudaSuccess;
    auto give = [&](Block &block) {
      if (const cudaError_t code =
              snapshots.give(block, timeline.lastLane(block.home.device)))
        result = code;
    };
    for (Version *version : versions)
      give(version->snapshot);
    for (Step *step : steps)
      give(step->log);
    return result;
  }

private:
  Version &current(Allocation &allocation) {
    if (!allocation.current) {
      versions.makeRoom();
      allocation.current = versions.push(new Version);
      allocation.current->of = &allocation;
      allocation.current->born = clock;
    }
    return *allocation.current;
  }

  /// The current version is about to be overwritten.
  void retire(Allocation &allocation, Track track) {
    allocation.lastWrite = clock;
    Version *version = allocation.current;
    if (!version)
      return;
    version->dies = clock;
    const int device = timeline.lane(track).device;
    while (isKept(*version) && isOverBudget(allocation.bytes, device) &&
           (version->producer || recomputableBytes > 0))
      thin();
    if (isKept(*version)) {
      snapshots.take(*version, track);
      recomputableBytes += version->producer ? allocation.bytes : 0;
    }
    allocation.current = nullptr;
    if (recording)
      noteUnversioned(allocation);
  }

  void noteUnversioned(Allocation &allocation) {
    for (const Allocation *listed : unversioned)
      if (listed == &allocation)
        return;
    // Those that have got a version since need no place.
    for (size_t i = unversioned.size(); i-- > 0;)
      if (unversioned[i]->current)
        unversioned.erase(i);
    unversioned.push(&allocation);
  }

  bool isKept(const Version &version) const {
    if (!version.producer)
      return version.isUsed();
    if (stride == 0)
      return version.readers > 0;
    return version.isUsed() && version.dies / stride * stride >= version.born;
  }

  /// Once replays are certain, they get half of what can be spared.
  bool isOverBudget(size_t more, int device) {
    const size_t forReplays = stride ? recomputableBytes + more : 0;
    return recording && snapshots.exceeds(more + forReplays, 1, device);
  }

  void thin() {
    stride = stride ? 2 * stride : 2;
    recomputableBytes = 0;
    for (Version *version : versions) {
      if (!version->producer || !version->snapshot.base ||
          version->of->current == version)
        continue;
      if (isKept(*version))
        recomputableBytes += version->of->bytes;
      else
        snapshots.drop(*version);
    }
  }

  /// A current version has a snapshot only while a replay has displaced it.
  void discard(Version &version) {
    if (version.of->current != &version)
      snapshots.drop(version);
  }

  /// The reverse sweep has passed these, so nothing needs their results.
  void forgetStepsFrom(size_t index) {
    while (!steps.empty() && steps.back()->index >= index) {
      Step &step = *steps.back();
      for (const Access &access : step.accesses) {
        if (access.after) {
          discard(*access.after);
          access.after->producer = nullptr;
          access.after->feedsReplay = false;
        }
        if (access.before && access.before->born >= step.index)
          discard(*access.before);
      }
      check(snapshots.give(step.log, timeline.lane(step.track)),
            "cudaFreeAsync");
      delete steps.pop();
    }
  }

  Timeline &timeline;
  List<Version *> versions;
  List<Step *> steps;
  /// Written since recording began, perhaps by something that was not recorded.
  List<Allocation *> unversioned;
  size_t clock = 0;
  bool recording = false;
  size_t stride =
      0; ///< Zero while every version that a pullback reads is kept.
  size_t recomputableBytes = 0;
};

} // namespace clad::detail
