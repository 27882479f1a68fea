#include "Logs.h"

namespace clad::detail {

CLAD_INLINE cudaError_t Logs::upload(Allocation &to, Extent part,
                                     Allocation *from, StreamId streamId,
                                     Callback issue) {
  Accesses accesses;
  accesses.add({&to, true});
  if (from)
    timeline.wait(streamId, from->rewritten);
  history.prepare(accesses, streamId, true);
  const cudaError_t code = issue();
  Step *step = code ? nullptr : history.addStep(copyOf(issue));
  if (step)
    fill(*step, to, part, streamId);
  history.commit(accesses, streamId, step);
  if (from)
    from->byUser.note(to.byUser.back());
  return code;
}

CLAD_INLINE Extent Logs::store(Allocation &allocation, Extent part) {
  Patch *patch = find(allocation);
  if (!patch)
    return open(allocation, part);
  char *from = std::min(part.base, patch->part.base);
  char *to =
      std::max(part.base + part.bytes, patch->part.base + patch->part.bytes);
  patch->part = {from, size_t(to - from)};
  return suits(allocation, patch->part.bytes) ? patch->part : Extent();
}

CLAD_INLINE void Logs::cancel(const Allocation &allocation) {
  if (const Patch *patch = find(allocation)) {
    allocation.current->producer = nullptr;
    patches.erase(patches.begin() + (patch - patches.data()));
  }
}

CLAD_INLINE void Logs::close() {
  for (; !patches.empty(); patches.pop_back())
    fill(*patches.back().step, *patches.back().of, patches.back().part,
         patches.back().step->streamId);
}

CLAD_INLINE Logs::Patch *Logs::find(const Allocation &allocation) {
  for (Patch &patch : patches)
    if (patch.of == &allocation)
      return &patch;
  return nullptr;
}

CLAD_INLINE Extent Logs::open(Allocation &allocation, Extent part) {
  if (!allocation.current || !allocation.current->producer ||
      !suits(allocation, part.bytes) ||
      !allocation.contains(part.base + part.bytes - 1))
    return {};
  const StreamId streamId = allocation.byUser.back().streamId;
  Accesses accesses;
  accesses.add({&allocation, true});
  history.prepare(accesses, streamId, true);
  timeline.waitOnHost(allocation.byRuntime, "taking a snapshot");
  Step *step = history.addStep([] { return cudaSuccess; });
  history.commit(accesses, streamId, step);
  patches.push_back({&allocation, part, step});
  return part;
}

CLAD_INLINE void Logs::fill(Step &step, Allocation &allocation, Extent part,
                            StreamId streamId) {
  const Stream stream = timeline.stream(streamId);
  const Location location = allocation.location;
  const Block log = step.log = history.snapshots.takeLog(
      allocation.hostCanSee() ? stream.device : location.device, part.bytes,
      stream);
  step.issue = [=] {
    copyBytes(part.base, location, log.base, log.location, part.bytes, stream,
              "replaying the host's data");
    return cudaSuccess;
  };
  copyBytes(log.base, log.location, part.base, location, part.bytes, stream,
            "logging the host's data");
  allocation.byRuntime.note(timeline.stamp(streamId));
}

} // namespace clad::detail
