#include "Snapshots.h"

namespace clad {
namespace detail {

CLAD_INLINE size_t Snapshots::budget(size_t more, int device) {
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
    return Unset;
  if (!limit)
    limit =
        held + reserved + Pool::instance().availableBytes(device) / 5 * 3 + 1;
  return limit - std::min(reserved, limit);
}

CLAD_INLINE size_t Snapshots::budgetForReplays(size_t more, int device) {
  const size_t whole = budget(more, device);
  return whole - std::min(stored[Snapshot::Unique], whole / 4);
}

CLAD_INLINE std::vector<Version *> Snapshots::recomputable() const {
  std::vector<Version *> found;
  for (const auto &[lastUse, version] : byLastUse)
    if (version->snapshot.kind == Snapshot::Recomputable)
      found.push_back(version);
  return found;
}

CLAD_INLINE void Snapshots::allocate(Version &version, StreamId streamId) {
  Snapshot &snapshot = version.snapshot;
  const Allocation &from = *version.of;
  const Stream stream = timeline.stream(streamId);
  const size_t padding = paddingFor(from, version.base);
  // First, so that freeAll finds the block whatever fails.
  onDevice.insert(rankOf(version));
  snapshot.block = Pool::instance().take(
      from.hostCanSee() ? stream.device : from.location.device,
      padding + version.bytes, stream, "a snapshot");
  snapshot.data = snapshot.block.base + padding;
  held += snapshot.block.bytes;
  heldUnique += snapshot.kind == Snapshot::Unique ? snapshot.block.bytes : 0;
  size_t &peak = Meter::counts().use.peakSnapshotBytes;
  peak = std::max(peak, held);
}

CLAD_INLINE cudaError_t Snapshots::freeBlock(Snapshot &snapshot,
                                             Stream stream) noexcept {
  held -= snapshot.block.bytes;
  heldUnique -= snapshot.kind == Snapshot::Unique ? snapshot.block.bytes : 0;
  return Pool::give(snapshot.block, stream);
}

CLAD_INLINE cudaError_t Snapshots::freeAll() noexcept {
  cudaError_t result = cudaSuccess;
  for (const auto &[kind, dies, version] : onDevice)
    if (const cudaError_t code = freeBlock(
            version->snapshot,
            timeline.lastStream(version->snapshot.block.location.device)))
      result = code;
  onDevice.clear();
  host.giveMemory();
  return result;
}

CLAD_INLINE void Snapshots::release(Version &version, StreamId streamId) {
  Snapshot &snapshot = version.snapshot;
  timeline.wait(streamId, snapshot.uses);
  snapshot.uses = {};
  onDevice.erase(rankOf(version));
  check(freeBlock(snapshot, timeline.stream(streamId)), "cudaFreeAsync");
}

CLAD_INLINE void Snapshots::copyToHost(Version &version) {
  Snapshot &snapshot = version.snapshot;
  if (snapshot.hostOffset != Unset)
    return;
  const StreamId copier =
      timeline.privateStream(snapshot.block.location.device);
  timeline.wait(copier, snapshot.taken);
  snapshot.hostOffset =
      host.put({snapshot.data, version.bytes}, snapshot.block.location, copier);
  snapshot.uses.note(timeline.mark(copier));
}

/// Blocks are freed on \p streamId, so that it can take the same memory next.
CLAD_INLINE bool Snapshots::shrinkTo(size_t bytes, StreamId streamId) {
  for (auto next = onDevice.begin(); held > bytes && next != onDevice.end();) {
    Version &version = *std::get<Version *>(*next++);
    if (version.snapshot.isLent || !version.snapshot.block.base)
      continue;
    copyToHost(version);
    if (version.snapshot.kind == Snapshot::Unique)
      uniqueOnHost.insert(rankOf(version));
    release(version, streamId);
  }
  return held <= bytes;
}

/// Copies what must leave next while the program runs on, so that no stream
/// has to wait for that.
CLAD_INLINE void Snapshots::copyAhead(size_t bytes, size_t allowed) {
  if (held + 2 * bytes <= allowed || heldUnique <= allowed / 4)
    return;
  auto next = onDevice.begin();
  for (int i = 0; i < 2 && next != onDevice.end(); ++i)
    copyToHost(*std::get<Version *>(*next++));
}

CLAD_INLINE void Snapshots::take(Version &version, StreamId streamId) {
  Allocation &from = *version.of;
  Snapshot &snapshot = version.snapshot;
  snapshot.kind = version.isLive()   ? Snapshot::Displaced
                  : version.producer ? Snapshot::Recomputable
                                     : Snapshot::Unique;
  const Stream stream = timeline.stream(streamId);
  const size_t bytes = paddingFor(from, version.base) + version.bytes;
  const size_t allowed = budget(bytes, stream.device);
  const bool fits = bytes <= allowed && shrinkTo(allowed - bytes, streamId);
  // Other streams may be writing other parts of the range.
  timeline.wait(streamId, from.byUser);
  timeline.wait(streamId, from.rewritten);
  if (fits) {
    allocate(version, streamId);
    copyBytes(snapshot.data, snapshot.block.location, version.base,
              from.location, version.bytes, stream, "taking a snapshot");
  } else {
    snapshot.hostOffset = host.put(version, from.location, streamId);
  }
  stored[snapshot.kind] += version.bytes;
  snapshot.taken = timeline.stamp(streamId);
  from.byRuntime.note(snapshot.taken);
  if (!version.isLive())
    byLastUse.emplace(version.lastUse(), &version);
  if (fits) {
    snapshot.uses.note(snapshot.taken);
    copyAhead(bytes, allowed);
  }
}

CLAD_INLINE void Snapshots::copy(Version &version, Extent part, char *to,
                                 Location location, StreamId streamId) {
  Snapshot &snapshot = version.snapshot;
  const size_t offset = part.base - version.base;
  if (!snapshot.block.base)
    return host.get(snapshot.hostOffset + offset, {to, part.bytes}, location,
                    streamId);
  timeline.wait(streamId, snapshot.taken);
  copyBytes(to, location, snapshot.data + offset, snapshot.block.location,
            part.bytes, timeline.stream(streamId), "restoring a snapshot");
  snapshot.uses.note(timeline.stamp(streamId));
}

CLAD_INLINE void Snapshots::load(Version &version, StreamId streamId) {
  Allocation &to = *version.of;
  timeline.wait(streamId, to.byUser);
  timeline.wait(streamId, to.byRuntime);
  copy(version, version, version.base, to.location, streamId);
  to.noteOurWrite(timeline.stamp(streamId));
}

CLAD_INLINE void Snapshots::drop(Version &version) {
  Snapshot &snapshot = version.snapshot;
  if (!version.isStored())
    return;
  stored[snapshot.kind] -= version.bytes;
  byLastUse.erase({version.lastUse(), &version});
  uniqueOnHost.erase(rankOf(version));
  if (snapshot.block.base)
    release(version, snapshot.uses.back().streamId);
  if (snapshot.hostOffset != Unset)
    host.drop(std::exchange(snapshot.hostOffset, Unset), version.bytes);
}

CLAD_INLINE void Snapshots::dropFrom(size_t index) {
  while (!byLastUse.empty() && byLastUse.rbegin()->first >= index)
    drop(*byLastUse.rbegin()->second);
}

CLAD_INLINE void Snapshots::prefetch(StreamId streamId) {
  while (!uniqueOnHost.empty()) {
    Version &version = *std::get<Version *>(*uniqueOnHost.rbegin());
    const size_t bytes = paddingFor(*version.of, version.base) + version.bytes;
    const size_t allowed = budget(bytes, timeline.stream(streamId).device);
    // Replays count on the rest.
    if (held + bytes > allowed || heldUnique + bytes > allowed / 4)
      return;
    uniqueOnHost.erase(rankOf(version));
    allocate(version, streamId);
    Snapshot &snapshot = version.snapshot;
    const StreamId copier =
        timeline.privateStream(snapshot.block.location.device);
    timeline.wait(copier, timeline.stamp(streamId));
    host.get(snapshot.hostOffset, {snapshot.data, version.bytes},
             snapshot.block.location, copier);
    snapshot.taken = timeline.mark(copier);
    snapshot.uses.note(snapshot.taken);
  }
}

CLAD_INLINE bool Snapshots::giveWay(size_t bytes) {
  if (onDevice.empty())
    return false;
  const size_t before = held,
               left = held - std::min(held, std::max(bytes, held / 4));
  limit = reserved + left + 1;
  const StreamId streamId = timeline.privateStream(currentDevice());
  shrinkTo(left, streamId);
  timeline.waitOnHost(timeline.stamp(streamId), "moving snapshots to the host");
  return held < before;
}

} // namespace detail

CLAD_INLINE void set_memory_budget(size_t bytes) {
  detail::chosenBudget = bytes;
}

} // namespace clad
