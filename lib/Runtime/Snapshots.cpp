#include "Snapshots.h"

namespace clad {

namespace detail {

CLAD_INLINE bool Snapshots::exceeds(size_t more, size_t share, int device) {
  // Asking the driver takes longer than a small gradient does.
  constexpr size_t alwaysAffordable = 4 << 20;
  if (!limit)
    limit = chosenBudget;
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

CLAD_INLINE void Snapshots::take(Version &version, StreamId streamId) {
  Allocation &from = *version.of;
  const Stream stream = timeline.stream(streamId);
  version.snapshot = Pool::instance().take(
      from.hostCanSee() ? stream.device : from.location.device, from.bytes,
      stream, "a snapshot");
  held += from.bytes;
  size_t &peak = Meter::counts().use.peakSnapshotBytes;
  peak = std::max<size_t>(peak, held);
  version.taken = copyFromAllocation(version.snapshot, from, streamId);
  version.snapshotUses.note(version.taken);
}

CLAD_INLINE Stamp Snapshots::copyFromAllocation(const Block &to,
                                                Allocation &from,
                                                StreamId streamId) {
  timeline.wait(streamId, from.byUser);
  timeline.wait(streamId, from.rewritten);
  copyBytes(to.base, to.location, from.base, from.location, from.bytes,
            timeline.stream(streamId), "taking a snapshot");
  const Stamp done = timeline.stamp(streamId);
  from.byRuntime.note(done);
  return done;
}

CLAD_INLINE void Snapshots::load(Version &version, StreamId streamId) {
  Allocation &to = *version.of;
  timeline.wait(streamId, to.byUser);
  timeline.wait(streamId, to.byRuntime);
  timeline.wait(streamId, version.taken);
  copyBytes(to.base, to.location, version.snapshot.base,
            version.snapshot.location, to.bytes, timeline.stream(streamId),
            "restoring a snapshot");
  to.noteOurWrite(timeline.stamp(streamId));
  version.snapshotUses.note(to.rewritten);
}

CLAD_INLINE void Snapshots::drop(Version &version) {
  if (!version.snapshot.base)
    return;
  const StreamId last = version.snapshotUses.back().streamId;
  timeline.wait(last, version.snapshotUses);
  version.snapshotUses.clear();
  check(give(version.snapshot, timeline.stream(last)), "cudaFreeAsync");
}

CLAD_INLINE Block Snapshots::takeLog(int device, size_t bytes, Stream stream) {
  const Block log = Pool::instance().take(device, bytes, stream, "a snapshot");
  held += bytes;
  return log;
}

} // namespace detail

CLAD_INLINE void set_memory_budget(size_t bytes) {
  detail::chosenBudget = bytes;
}

} // namespace clad
