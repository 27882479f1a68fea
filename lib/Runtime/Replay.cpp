#include "Replay.h"

#include "clad/Runtime/Checkpoints.h"

#include <numeric>

namespace clad::detail {

CLAD_INLINE bool isAmong(const std::vector<Version *> &list,
                         const Version *version) {
  return std::find(list.begin(), list.end(), version) != list.end();
}

CLAD_INLINE std::vector<Step *>
Replayer::stepsTo(const std::vector<Version *> &needs) {
  std::map<size_t, Step *> found;
  auto want = [&](const std::vector<Version *> &wanted) {
    for (const Version *version : wanted) {
      if (version->isAvailable())
        continue;
      if (!version->producer)
        fail(ErrorId::Internal, {},
             "internal error: a buffer's old contents cannot be recomputed");
      found.emplace(version->producer->index, version->producer);
    }
  };
  want(needs);
  // A step's inputs come from earlier ones, which this has yet to reach.
  for (auto at = found.end(); at != found.begin();)
    want(versions.piecesOf((--at)->second->inputs));
  std::vector<Step *> work;
  work.reserve(found.size());
  for (const auto &[index, step] : found)
    work.push_back(step);
  return work;
}

/// Checkpoints follow the binomial schedule until the rest can be kept whole.
/// Its unit is the number of steps that cost as much to keep as a checkpoint.
CLAD_INLINE Replayer::Schedule
Replayer::plan(const std::vector<Step *> &work,
               const std::vector<Version *> &needs, size_t index) {
  // With fewer, the time would approach the square of the length. The host
  // takes those for which the budget has no room.
  constexpr size_t leastCheckpoints = 8;

  std::vector<size_t> denseBytes;
  std::map<char *, size_t> written;
  for (const Step *step : work) {
    size_t &bytes = denseBytes.emplace_back();
    for (const Version *made : versions.piecesOf(step->outputs))
      if (made->firstPull < index && !made->isAvailable() &&
          !isAmong(needs, made))
        bytes += made->bytes;
    for (const auto &[family, range] : step->outputs)
      written[range.base] = std::max(written[range.base], range.bytes);
  }
  size_t dense =
      std::accumulate(denseBytes.begin(), denseBytes.end(), size_t(0));
  size_t stateBytes = 0;
  char *counted = nullptr;
  for (const auto &[base, bytes] : written) {
    stateBytes += std::max(base + bytes, counted) - std::max(base, counted);
    counted = std::max(counted, base + bytes);
  }

  // The needs count twice, and available ones too: the next replay may need
  // room for them all, while these still wait for their producers' pullbacks.
  size_t working =
      std::max(snapshots.storedBytes(Snapshot::Displaced), stateBytes);
  for (const Version *need : needs)
    working += 2 * need->bytes;
  const size_t allowed =
      std::max(snapshots.budgetForReplays(
                   dense, timeline.stream(work.back()->streamId).device),
               working + leastCheckpoints * stateBytes);
  size_t room =
      allowed - std::min(allowed, working + snapshots.storedBytes(
                                                Snapshot::Recomputable));
  const double stepsPerByte = double(work.size()) / double(greater(dense, 1));
  const size_t unit = greater(size_t(stepsPerByte * double(stateBytes)), 1);

  Schedule schedule;
  size_t &from = schedule.denseFrom;
  while (dense > room && room >= stateBytes) {
    const size_t units = (work.size() - from - 1) / unit + 1;
    const size_t next =
        from + unit * binomialSplit(units, room / stateBytes + 1);
    if (next >= work.size())
      break;
    while (from < next)
      dense -= denseBytes[from++];
    schedule.checkpoints.push_back(next);
    room -= stateBytes;
  }
  while (dense > room)
    dense -= denseBytes[from++];
  return schedule;
}

CLAD_INLINE void Replayer::recompute(const std::vector<Version *> &needs,
                                     size_t index) {
  const std::vector<Step *> work = stepsTo(needs);
  if (work.empty())
    return;
  const auto [checkpoints, denseFrom] = plan(work, needs, index);
  auto next = checkpoints.begin();
  for (size_t i = 0; i < work.size(); ++i) {
    while (next != checkpoints.end() && *next <= i)
      ++next;
    reissue(*work[i]);
    for (Version *made : versions.piecesOf(work[i]->outputs)) {
      if (made->isAvailable() || made->lastUse() > index)
        continue;
      if ((i >= denseFrom && made->firstPull <= index) ||
          isAmong(needs, made) ||
          (next != checkpoints.end() && made->dies >= work[*next]->index))
        snapshots.take(*made, work[i]->streamId);
    }
  }
}

CLAD_INLINE void Replayer::makePlaceFor(Version &version, StreamId streamId) {
  Allocation &allocation = *version.of;
  Changed &state = changed[&allocation];
  restored[&allocation].remove(version);
  versions.cut(allocation, version);
  versions.fill(allocation, version, allocation.lastWrite);
  for (Version *live : overlapping(allocation.live, version)) {
    if (live->isStored())
      continue;
    snapshots.take(*live, streamId);
    state.displaced.push_back(live);
    allocation.rewritten = live->snapshot.taken;
  }
  for (Version *old : overlapping(state.resident, version)) {
    old->isResident = false;
    state.resident.erase(old->base);
  }
  state.resident.emplace(version.base, &version);
}

CLAD_INLINE void Replayer::bringIn(Version &version, StreamId streamId) {
  if (version.isInPlace())
    return;
  makePlaceFor(version, streamId);
  snapshots.load(version, streamId);
  version.isResident = true;
}

CLAD_INLINE bool Replayer::restore(Allocation &allocation,
                                   const std::vector<VersionRange> &contents,
                                   size_t mostBytes, StreamId streamId) {
  Runs &there = restored[&allocation];
  std::vector<VersionRange> rest;
  for (const auto &[family, range] : contents)
    for (const Extent gap : there.gapsIn(range, family))
      rest.push_back({family, gap});
  const std::vector<Version *> pieces = versions.piecesOf(rest);
  size_t missing = 0;
  for (const Version *version : pieces)
    missing += version->isInPlace() ? 0 : version->bytes;
  if (missing > mostBytes)
    return false;
  for (Version *version : pieces)
    bringIn(*version, streamId);
  for (const VersionRange &name : rest)
    there.add(name);
  return true;
}

CLAD_INLINE Version &stillThere(Version &version) {
  if (!Allocations::isStillThere(*version.of))
    failAtSite(ErrorId::FreedMemory, {}, "recomputing a buffer", nullptr,
               "memory that it depends on has been freed by a call that "
               "was not differentiated; raise the memory budget");
  return version;
}

CLAD_INLINE void Replayer::reissue(Step &step) {
  const StreamId streamId = step.streamId;
  const std::vector<Version *> inputs = versions.piecesOf(step.inputs);
  for (Version *input : inputs)
    bringIn(stillThere(*input), streamId);
  // Only now, as that may have cut them.
  const std::vector<Version *> outputs = versions.piecesOf(step.outputs);
  for (Version *output : outputs)
    makePlaceFor(stillThere(*output), streamId);
  for (const auto *list : {&inputs, &outputs})
    for (const Version *version : *list) {
      timeline.wait(streamId, version->of->byUser);
      timeline.wait(streamId, version->of->byRuntime);
    }

  const Stream stream = timeline.stream(streamId);
  const OnDevice on(stream.device);
  check(step.issue(stream.handle), "replaying an operation", step.where);
  debugWait(stream, "replaying an operation", step.where);
  ++Meter::counts().use.replayedOperations;
  const Stamp done = timeline.stamp(streamId);
  for (const Version *input : inputs)
    input->of->byRuntime.note(done);
  for (Version *output : outputs) {
    output->of->noteOurWrite(done);
    output->isResident = true;
  }
}

CLAD_INLINE void Replayer::putBack(Allocation &allocation) {
  restored.erase(&allocation);
  const auto found = changed.find(&allocation);
  if (found == changed.end())
    return;
  auto &[displaced, resident] = found->second;
  for (; !displaced.empty(); displaced.pop_back()) {
    // Even if a replay has made it again: adjoints may lie within its range.
    snapshots.load(*displaced.back(), allocation.rewritten.streamId);
    snapshots.drop(*displaced.back());
  }
  for (const auto &[base, version] : resident)
    version->isResident = false;
  changed.erase(found);
  if (allocation.hostCanSee())
    timeline.waitOnHost(allocation.rewritten, "restoring a snapshot");
}

CLAD_INLINE void Replayer::putBackAll() {
  restored.clear();
  while (!changed.empty())
    putBack(*changed.begin()->first);
}

CLAD_INLINE void Replayer::putBackVisible(size_t index) {
  for (auto next = changed.begin(); next != changed.end();)
    if (Allocation &allocation = *next++->first;
        allocation.hostCanSee() || allocation.lastWrite < index)
      putBack(allocation);
}

} // namespace clad::detail
