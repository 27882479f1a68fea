#include "History.h"

namespace clad::detail {

CLAD_INLINE void History::prepare(Accesses &accesses, StreamId streamId,
                                  bool replayable) {
  replayer.putBackAll();
  size_t atRisk = 0;
  for (Access &access : accesses) {
    if (access.pulled)
      ++(access.before = &current(*access.of))->readers;
    if (access.writes && access.of->current && access.of->current->isUsed())
      atRisk += access.of->bytes;
  }
  if (!recording && atRisk)
    recording = snapshots.exceeds(atRisk, 8, timeline.stream(streamId).device);
  for (Access &access : accesses) {
    if (recording && replayable && !access.replacesAll)
      (access.before = &current(*access.of))->feedsReplay = true;
    if (access.writes) {
      retire(*access.of, streamId);
      timeline.wait(streamId, access.of->byRuntime);
    } else {
      timeline.wait(streamId, access.of->rewritten);
    }
  }
}

CLAD_INLINE Step *History::addStep(Operation issue) {
  Step &added = steps.emplace_back();
  added.issue = std::move(issue);
  return &added;
}

CLAD_INLINE void History::commit(Accesses &accesses, StreamId streamId,
                                 Step *step) {
  if (step) {
    step->index = clock;
    step->streamId = streamId;
    step->where = Site::current();
  }
  ++clock;
  const Stamp done = timeline.stamp(streamId);
  for (Access &access : accesses) {
    access.of->byUser.note(done);
    timeline.condense(access.of->byUser);
    if (!step)
      continue;
    if (access.writes)
      (access.after = &current(*access.of))->producer = step;
    step->accesses.push_back(access);
  }
}

CLAD_INLINE void History::prepareUnseenWrite(Allocation &allocation) {
  replayer.putBack(allocation);
  if (!allocation.byUser.empty())
    retire(allocation, allocation.byUser.back().streamId);
  timeline.waitOnHost(allocation.byRuntime, "taking a snapshot");
}

CLAD_INLINE void History::recall(const Accesses &reads, size_t index) {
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

CLAD_INLINE void History::release(const Accesses &reads, size_t index) {
  for (const Access &read : reads) {
    --read.before->readers;
    if (!read.before->isUsed() || read.before->born >= index)
      discard(*read.before);
  }
  forgetStepsFrom(index);
}

CLAD_INLINE cudaError_t History::freeAll() noexcept {
  cudaError_t result = cudaSuccess;
  auto give = [&](Block &block) {
    if (const cudaError_t code =
            snapshots.give(block, timeline.lastStream(block.location.device)))
      result = code;
  };
  for (Version &version : versions)
    give(version.snapshot);
  for (Step &step : steps)
    give(step.log);
  return result;
}

CLAD_INLINE Version &History::current(Allocation &allocation) {
  if (!allocation.current) {
    allocation.current = &versions.emplace_back();
    allocation.current->of = &allocation;
    allocation.current->born = clock;
  }
  return *allocation.current;
}

CLAD_INLINE void History::retire(Allocation &allocation, StreamId streamId) {
  allocation.lastWrite = clock;
  Version *version = allocation.current;
  if (!version)
    return;
  version->dies = clock;
  const int device = timeline.stream(streamId).device;
  while (isKept(*version) && isOverBudget(allocation.bytes, device) &&
         (version->producer || recomputableBytes > 0))
    thin();
  if (isKept(*version)) {
    snapshots.take(*version, streamId);
    recomputableBytes += version->producer ? allocation.bytes : 0;
  }
  allocation.current = nullptr;
  if (recording)
    noteUnversioned(allocation);
}

CLAD_INLINE void History::noteUnversioned(Allocation &allocation) {
  for (const Allocation *listed : unversioned)
    if (listed == &allocation)
      return;
  // Those that have got a version since need no place.
  for (size_t i = unversioned.size(); i-- > 0;)
    if (unversioned[i]->current)
      unversioned.erase(unversioned.begin() + i);
  unversioned.push_back(&allocation);
}

CLAD_INLINE bool History::isKept(const Version &version) const {
  if (!version.producer)
    return version.isUsed();
  if (stride == 0)
    return version.readers > 0;
  return version.isUsed() && version.dies / stride * stride >= version.born;
}

CLAD_INLINE void History::thin() {
  stride = stride ? 2 * stride : 2;
  recomputableBytes = 0;
  for (Version &version : versions) {
    if (!version.producer || !version.snapshot.base ||
        version.of->current == &version)
      continue;
    if (isKept(version))
      recomputableBytes += version.of->bytes;
    else
      snapshots.drop(version);
  }
}

CLAD_INLINE void History::forgetStepsFrom(size_t index) {
  while (!steps.empty() && steps.back().index >= index) {
    Step &step = steps.back();
    for (const Access &access : step.accesses) {
      if (access.after) {
        discard(*access.after);
        access.after->producer = nullptr;
        access.after->feedsReplay = false;
      }
      if (access.before && access.before->born >= step.index)
        discard(*access.before);
    }
    check(snapshots.give(step.log, timeline.stream(step.streamId)),
          "cudaFreeAsync");
    steps.pop_back();
  }
}

} // namespace clad::detail
