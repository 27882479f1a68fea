#include "OldContents.h"

namespace clad::detail {

CLAD_INLINE char *OldContents::provide(const Pulls &pulls,
                                       const Pulls::Range &range,
                                       StreamId streamId,
                                       bool sharesWithAdjoint) {
  Allocation &allocation = *range.of;
  stream = timeline.stream(streamId);
  // Where little has changed, undoing that costs less than a copy of the rest.
  const bool mayUndo = !sharesWithAdjoint && !allocation.hostCanSee();
  // A rule may have a replay's results put back while it runs.
  if (!range.isClobbered && (reader == Reader::Kernel || isUnchanged(range)) &&
      history.replayer.restore(allocation, range.contents,
                               mayUndo ? range.bytes / 2 : 0, streamId)) {
    timeline.wait(streamId, allocation.rewritten);
    inPlace.push_back(&allocation);
    return range.base;
  }

  std::vector<Version *> pieces;
  for (Version *version : history.versions.piecesOf(range.contents))
    if (version->overlaps(range))
      pieces.push_back(version);
  // A snapshot that nothing else will need may be overwritten.
  if (Version &first = *pieces.front();
      pieces.size() == 1 && first.snapshot.block.base &&
      !(reader == Reader::Rule &&
        (allocation.hostCanSee() || first.isLive())) &&
      (!range.isClobbered ||
       (!first.isLive() && first.lastUse() >= pulls.index)))
    return lend(first, range, streamId);
  return assemble(pieces, range, streamId);
}

CLAD_INLINE bool OldContents::isUnchanged(const Pulls::Range &range) {
  const std::vector<Version *> pieces =
      history.versions.piecesOf(range.contents);
  return std::all_of(pieces.begin(), pieces.end(),
                     std::mem_fn(&Version::isLive));
}

CLAD_INLINE char *OldContents::lend(Version &version, const Pulls::Range &range,
                                    StreamId streamId) {
  Snapshot &snapshot = *lent.emplace_back(&version.snapshot);
  snapshot.isLent = true;
  timeline.wait(streamId, snapshot.taken);
  if (range.isClobbered)
    timeline.wait(streamId, snapshot.uses);
  Pool::instance().share(snapshot.block, stream.device);
  return snapshot.data + (range.base - version.base);
}

CLAD_INLINE char *OldContents::assemble(const std::vector<Version *> &pieces,
                                        const Pulls::Range &range,
                                        StreamId streamId) {
  Allocation &allocation = *range.of;
  const char *purpose = "a pullback's copy of a buffer";
  const size_t padding = Snapshots::paddingFor(allocation, range.base);
  Block &copy = copies.emplace_back();
  copy = reader == Reader::Rule && allocation.hostCanSee()
             ? Pool::instance().takeHostVisible(allocation.location,
                                                padding + range.bytes, purpose)
             : Pool::instance().take(stream.device, padding + range.bytes,
                                     stream, purpose);
  auto placeOf = [&](Extent part) {
    return copy.base + padding + (part.base - range.base);
  };

  // One copy for all that is in place, with any stale parts between.
  Extent current;
  for (const Version *version : pieces)
    if (version->isInPlace())
      current = hullOf(current, intersectionOf(*version, range));
  if (current.bytes) {
    timeline.wait(streamId, allocation.byUser);
    timeline.wait(streamId, allocation.rewritten);
    copyBytes(placeOf(current), copy.location, current.base,
              allocation.location, current.bytes, stream, "copying a buffer");
    inPlace.push_back(&allocation);
  }
  for (Version *version : pieces)
    if (const Extent part = intersectionOf(*version, range);
        !version->isInPlace())
      history.snapshots.copy(*version, part, placeOf(part), copy.location,
                             streamId);
  return placeOf(range);
}

CLAD_INLINE bool OldContents::noteUses(Stamp done) {
  auto note = [&](Uses &uses) {
    uses.note(done);
    timeline.condense(uses);
  };
  for (Snapshot *snapshot : lent)
    if (snapshot->block.base)
      note(snapshot->uses);
  bool hostCanSee = false;
  for (Allocation *allocation : inPlace) {
    note(allocation->byRuntime);
    hostCanSee |= allocation->hostCanSee();
  }
  return hostCanSee;
}

CLAD_INLINE void OldContents::giveBack() noexcept {
  for (Snapshot *snapshot : lent)
    snapshot->isLent = false;
  for (Block &copy : copies)
    Pool::give(copy, stream);
  lent.clear();
  copies.clear();
}

} // namespace clad::detail
