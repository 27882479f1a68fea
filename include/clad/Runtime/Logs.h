// What the host brings to a buffer cannot be recomputed. If it is small beside
// the buffer, a replay gets just those bytes from a log, and the buffer's whole
// contents need not be kept.
#pragma once

#include "History.h"

namespace clad::detail {

class Logs : Immovable {
public:
  Logs(Timeline &order, History &past) : timeline(order), history(past) {}

  bool suits(const Allocation &allocation, size_t bytes) const {
    return history.isRecording() && bytes <= allocation.bytes / 4;
  }

  /// Issues an upload to \p part of \p to. \p from is its source, if that is
  /// pinned.
  cudaError_t upload(Allocation &to, Extent part, Allocation *from, Track track,
                     Closure issue) {
    Accesses accesses;
    accesses.add({&to, true});
    if (from)
      timeline.wait(track, from->rewritten);
    history.prepare(accesses, track, true);
    const cudaError_t code = issue();
    Step *step = code ? nullptr : history.addStep(issue);
    if (step)
      fill(*step, to, part, track);
    history.commit(accesses, track, step);
    if (from)
      from->byUser.note(to.byUser.back());
    return code;
  }

  /// The host is about to store to \p part. Returns all that it may now write
  /// without notice, which is nothing if this is no case for a log.
  Extent store(Allocation &allocation, Extent part) {
    Patch *patch = find(allocation);
    if (!patch)
      return open(allocation, part);
    char *from = lesser(part.base, patch->part.base);
    char *to =
        greater(part.base + part.bytes, patch->part.base + patch->part.bytes);
    patch->part = {from, size_t(to - from)};
    return suits(allocation, patch->part.bytes) ? patch->part : Extent();
  }

  bool isOpen() const { return !patches.empty(); }

  /// More of \p allocation may change than its log would hold.
  void cancel(const Allocation &allocation) {
    if (const Patch *patch = find(allocation)) {
      allocation.current->producer = nullptr;
      patches.erase(size_t(patch - patches.begin()));
    }
  }

  /// The host's stores are over for now.
  void close() {
    for (; !patches.empty(); patches.pop())
      fill(*patches.back().step, *patches.back().of, patches.back().part,
           patches.back().step->track);
  }

private:
  /// Stores whose step is recorded, and has yet to get its log.
  struct Patch {
    Allocation *of;
    Extent part;
    Step *step;
  };

  Patch *find(const Allocation &allocation) const {
    for (Patch &patch : patches)
      if (patch.of == &allocation)
        return &patch;
    return nullptr;
  }

  /// A log helps only where the old contents can be recomputed.
  Extent open(Allocation &allocation, Extent part) {
    if (!allocation.current || !allocation.current->producer ||
        !suits(allocation, part.bytes) ||
        !allocation.contains(part.base + part.bytes - 1))
      return {};
    const Track track = allocation.byUser.back().track;
    Accesses accesses;
    accesses.add({&allocation, true});
    patches.makeRoom();
    history.prepare(accesses, track, true);
    timeline.waitOnHost(allocation.byRuntime, "taking a snapshot");
    Step *step = history.addStep(Closure([] { return cudaSuccess; }));
    history.commit(accesses, track, step);
    return patches.push({&allocation, part, step}).part;
  }

  /// Makes \p step write what \p part holds now. It owns the log, whatever
  /// fails.
  void fill(Step &step, Allocation &allocation, Extent part, Track track) {
    const Lane lane = timeline.lane(track);
    const Home home = allocation.home;
    const Block log = step.log = history.snapshots.takeLog(
        allocation.hostCanSee() ? lane.device : home.device, part.bytes, lane);
    step.replace(Closure([=] {
      copyBytes(part.base, home, log.base, log.home, part.bytes, lane,
                "replaying the host's data");
      return cudaSuccess;
    }));
    copyBytes(log.base, log.home, part.base, home, part.bytes, lane,
              "logging the host's data");
    allocation.byRuntime.note(timeline.stamp(track));
  }

  Timeline &timeline;
  History &history;
  List<Patch> patches;
};

} // namespace clad::detail
