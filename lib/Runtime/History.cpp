#include "History.h"

namespace clad::detail {

/// A buffer that is used whole, but for a border, then has one version.
CLAD_INLINE Extent roundedTo(const Allocation &allocation, Extent range) {
  return range.bytes >= allocation.bytes - allocation.bytes / 16
             ? Extent(allocation)
             : range;
}

CLAD_INLINE void Pulls::add(Allocation *allocation, Extent range,
                            bool isClobbered) {
  if (!allocation || !range.bytes)
    return;
  for (auto other = ranges.begin(); other != ranges.end(); ++other)
    if (other->of == allocation && other->overlaps(range)) {
      range = hullOf(range, *other);
      isClobbered |= other->isClobbered;
      ranges.erase(other);
      return add(allocation, range, isClobbered);
    }
  ranges.push_back({range, allocation, isClobbered, {}});
}

CLAD_INLINE void Accesses::add(Allocation *allocation, Extent range, Use use) {
  range = allocation ? intersectionOf(range, *allocation) : Extent();
  if (!range.bytes)
    return;
  ranges.push_back({use == Use::Replace ? range : roundedTo(*allocation, range),
                    allocation, use});
}

CLAD_INLINE std::vector<VersionRange>
History::mark(Marks &kind, Allocation &allocation, Extent range) {
  Runs &marked = kind.marked[&allocation];
  for (Extent gap : marked.gapsIn(range)) {
    gap = Versions::widen(allocation, gap, /*absorbs=*/false);
    // A replay makes all of a result anyway, and each piece would cost a copy.
    for (const Version *version : overlapping(allocation.live, gap))
      if (&kind == &fed && version->producer)
        gap = hullOf(gap, *version);
    versions.cut(allocation, gap);
    versions.fill(allocation, gap, clock);
    for (Version *version : overlapping(allocation.live, gap)) {
      version->*kind.firstUser = std::min(version->*kind.firstUser, clock);
      marked.add({version->family, *version});
    }
  }
  return marked.within(range);
}

CLAD_INLINE void History::startRecordingIfNeeded(const Accesses &accesses,
                                                 int device) {
  size_t atRisk = 0;
  for (const Accesses::Range &range : accesses.ranges)
    if (range.use != Accesses::Use::Read)
      for (const Version *version : overlapping(range.of->live, range))
        atRisk += version->isUsed() ? intersectionOf(*version, range).bytes : 0;
  const size_t bytes = snapshots.storedBytes(Snapshot::Unique) + atRisk;
  recording = bytes && bytes > snapshots.budget(atRisk, device) / 8;
}

CLAD_INLINE void History::prepare(Accesses &accesses, StreamId streamId,
                                  bool replayable) {
  using Use = Accesses::Use;
  replayer.putBackAll();
  accesses.pulls.index = clock;
  for (Pulls::Range &range : accesses.pulls.ranges)
    range.contents = mark(pulled, *range.of, roundedTo(*range.of, range));
  if (!recording)
    startRecordingIfNeeded(accesses, timeline.stream(streamId).device);

  // A wider write is a partial one. What cannot be recomputed stays narrow.
  const bool records = recording && replayable;
  for (Accesses::Range &range : accesses.ranges)
    if (range.use == Use::Write && (records || !recording))
      static_cast<Extent &>(range) =
          Versions::widen(*range.of, range, /*absorbs=*/records);
  for (const Accesses::Range &range : accesses.ranges)
    if (records && range.use != Use::Replace)
      for (const VersionRange &name : mark(fed, *range.of, range))
        accesses.inputs.push_back(name);

  for (const Accesses::Range &range : accesses.ranges) {
    if (range.use == Use::Read) {
      timeline.wait(streamId, range.of->rewritten);
    } else {
      retire(*range.of, range, streamId);
      timeline.wait(streamId, range.of->byRuntime);
    }
  }
}

CLAD_INLINE void History::commit(Accesses &accesses, StreamId streamId,
                                 Operation again) {
  const size_t index = clock++;
  const Stamp done = timeline.stamp(streamId);
  for (const Accesses::Range &range : accesses.ranges) {
    range.of->byUser.note(done);
    timeline.condense(range.of->byUser);
  }
  if (!again)
    return;
  Step &step = steps.emplace_back(Step{std::move(again),
                                       index,
                                       streamId,
                                       Site::current(),
                                       std::move(accesses.inputs),
                                       {}});
  for (const Accesses::Range &range : accesses.ranges)
    if (range.use != Accesses::Use::Read) {
      versions.fill(*range.of, range, clock);
      Versions::name(*range.of, range, step.outputs);
    }
  for (Version *made : versions.piecesOf(step.outputs))
    made->producer = &step;
}

CLAD_INLINE bool History::prepareUnseenWrite(Allocation &allocation,
                                             Extent range) {
  replayer.putBack(allocation);
  const bool hadVersions =
      !allocation.byUser.empty() &&
      retire(allocation, range, allocation.byUser.back().streamId);
  timeline.waitOnHost(allocation.byRuntime, "taking a snapshot");
  return hadVersions;
}

CLAD_INLINE Extent History::prepareHostStore(Allocation &allocation,
                                             Extent range) {
  // After a few stores, each takes in twice as much, as a loop may go on.
  constexpr size_t exactStores = 8;
  if (allocation.lastWrite != clock)
    allocation.hostStores = 0;
  if (allocation.hostStores > exactStores) {
    const size_t margin = size_t(1) << std::min<size_t>(
                              allocation.hostStores - exactStores + 3, 46);
    const size_t before =
        std::min(margin, size_t(range.base - allocation.base));
    range = {range.base - before, before + range.bytes + margin};
  }
  range = intersectionOf(range, allocation);
  allocation.hostStores += prepareUnseenWrite(allocation, range);
  return Versions::gapAround(allocation, range);
}

CLAD_INLINE bool History::retire(Allocation &allocation, Extent range,
                                 StreamId streamId) {
  allocation.lastWrite = clock;
  versions.cut(allocation, range);
  const std::vector<Version *> dying = overlapping(allocation.live, range);
  for (Marks *kind : {&pulled, &fed})
    kind->marked[&allocation].remove(range);
  for (Version *version : dying) {
    versions.retire(*version, clock);
    while (version->producer && isKept(*version) &&
           !fitsReplays(version->bytes, timeline.stream(streamId).device))
      thin();
    if (isKept(*version))
      snapshots.take(*version, streamId);
  }
  return !dying.empty();
}

CLAD_INLINE bool History::isKept(const Version &version) const {
  if (!version.producer)
    return version.isUsed();
  if (stride == 0)
    return version.firstPull != Unset;
  return version.isUsed() && version.dies / stride * stride >= version.born;
}

/// Once replays are certain, half of the room is left for their own
/// checkpoints.
CLAD_INLINE bool History::fitsReplays(size_t more, int device) {
  return (stride ? 2 : 1) *
             (snapshots.storedBytes(Snapshot::Recomputable) + more) <=
         snapshots.budgetForReplays(more, device);
}

CLAD_INLINE void History::thin() {
  stride = stride ? 2 * stride : 2;
  for (Version *version : snapshots.recomputable())
    if (!isKept(*version))
      snapshots.drop(*version);
}

CLAD_INLINE void History::recall(const Pulls &pulls) {
  forgetFrom(pulls.index + 1);
  if (stride > 0) {
    std::vector<Version *> needs;
    for (const Pulls::Range &range : pulls.ranges)
      for (Version *version : versions.piecesOf(range.contents))
        if (!version->isLive())
          needs.push_back(version);
    replayer.recompute(needs, pulls.index);
  }
  replayer.putBackVisible(pulls.index);
}

CLAD_INLINE void History::release(const Pulls &pulls, StreamId streamId) {
  forgetFrom(pulls.index);
  snapshots.prefetch(streamId);
}

CLAD_INLINE void History::forgetFrom(size_t index) {
  snapshots.dropFrom(index);
  for (; !steps.empty() && steps.back().index >= index; steps.pop_back())
    for (Version *made : versions.piecesOf(steps.back().outputs))
      made->producer = nullptr;
}

} // namespace clad::detail
