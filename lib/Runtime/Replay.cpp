#include "Replay.h"

namespace clad::detail {

CLAD_INLINE void Accesses::add(Access access) {
  if (!access.of)
    return;
  for (Access &same : *this)
    if (same.of == access.of) {
      same.writes |= access.writes;
      same.pulled |= access.pulled;
      same.replacesAll &= access.replacesAll;
      return;
    }
  push_back(access);
}

CLAD_INLINE void Replayer::recompute(std::deque<Step> &steps,
                                     const Accesses &needs) {
  slice(steps, needs);
  if (work.empty())
    return;
  planCheckpoints(needs);
  size_t cut = 0;
  for (size_t i = 0; i < work.size(); ++i) {
    while (cut < cuts.size() && cuts[cut] <= i)
      ++cut;
    reissue(*work[i]);
    for (const Access &access : work[i]->accesses) {
      Version *made = access.after;
      if (!made || made->isAvailable() || !made->isUsed())
        continue;
      if ((i >= denseFrom && made->readers > 0) || isNeeded(needs, made) ||
          (cut < cuts.size() && made->dies >= work[cuts[cut]]->index))
        snapshots.take(*made, work[i]->streamId);
    }
  }
}

CLAD_INLINE void Replayer::putBack(Allocation &allocation) {
  if (!allocation.resident)
    return;
  if (allocation.resident != allocation.current)
    snapshots.load(*allocation.current, allocation.rewritten.streamId);
  allocation.resident = nullptr;
  snapshots.drop(*allocation.current);
  if (allocation.hostCanSee())
    timeline.waitOnHost(allocation.rewritten, "restoring a snapshot");
  displaced.erase(
      std::find(displaced.rbegin(), displaced.rend(), &allocation).base() - 1);
}

CLAD_INLINE void Replayer::putBackVisible(size_t index) {
  for (size_t i = displaced.size(); i-- > 0;)
    if (displaced[i]->hostCanSee() || displaced[i]->lastWrite < index)
      putBack(*displaced[i]);
}

CLAD_INLINE bool Replayer::isNeeded(const Accesses &needs,
                                    const Version *version) {
  for (const Access &need : needs)
    if (need.before == version)
      return true;
  return false;
}

CLAD_INLINE void Replayer::slice(std::deque<Step> &steps,
                                 const Accesses &needs) {
  size_t open = 0;
  auto want = [&](Version *version) {
    if (version && !version->isAvailable() && !version->wanted) {
      version->wanted = true;
      ++open;
    }
  };
  work.clear();
  for (const Access &need : needs)
    want(need.before);
  for (size_t i = steps.size(); open > 0 && i-- > 0;) {
    const size_t openBefore = open;
    for (const Access &access : steps[i].accesses)
      if (access.after && access.after->wanted) {
        access.after->wanted = false;
        --open;
      }
    if (open == openBefore)
      continue;
    work.push_back(&steps[i]);
    for (const Access &access : steps[i].accesses)
      want(access.before);
  }
  if (open > 0)
    fail(ErrorId::Internal, {},
         "internal error: a buffer's old contents cannot be recomputed");
  std::reverse(work.begin(), work.end());
}

CLAD_INLINE size_t Replayer::denseBytes(const Step &step,
                                        const Accesses &needs) {
  size_t bytes = 0;
  for (const Access &access : step.accesses)
    if (access.after && access.after->readers > 0 &&
        !access.after->isAvailable() && !isNeeded(needs, access.after))
      bytes += access.of->bytes;
  return bytes;
}

CLAD_INLINE void Replayer::planCheckpoints(const Accesses &needs) {
  Accesses displacing;
  size_t dense = 0;
  for (const Step *step : work) {
    dense += denseBytes(*step, needs);
    for (const Access &access : step->accesses)
      if (access.writes ||
          (access.before && access.before != access.of->current))
        displacing.add({access.of, access.writes});
  }
  size_t cutBytes = 0, held = snapshots.heldBytes();
  for (const Access &access : displacing) {
    cutBytes += access.writes ? access.of->bytes : 0;
    held += access.of->resident ? 0 : access.of->bytes;
  }
  // Twice, and available ones too: the next replay may need room for them
  // all, while these still wait for their producers to be reversed.
  for (const Access &need : needs)
    held += 2 * need.of->bytes;
  size_t room = snapshots.budget() - std::min<size_t>(held, snapshots.budget());
  const double stepsPerByte =
      double(work.size()) / double(std::max<size_t>(dense, 1));
  const size_t unit =
      std::max<size_t>(size_t(stepsPerByte * double(cutBytes)), 1);

  cuts.clear();
  denseFrom = 0;
  auto skip = [&] { dense -= denseBytes(*work[denseFrom++], needs); };
  while (dense > room && room >= cutBytes) {
    const size_t units = (work.size() - denseFrom - 1) / unit + 1;
    const size_t slots = room / cutBytes + 1;
    const size_t cut = denseFrom + unit * binomialSplit(units, slots);
    if (cut >= work.size())
      break;
    while (denseFrom < cut)
      skip();
    cuts.push_back(cut);
    room -= cutBytes;
  }
  while (dense > room)
    skip();
}

CLAD_INLINE void Replayer::displace(Allocation &allocation, StreamId streamId) {
  if (allocation.resident)
    return;
  snapshots.take(*allocation.current, streamId);
  displaced.push_back(&allocation);
  allocation.resident = allocation.current;
  allocation.rewritten = allocation.current->taken;
}

CLAD_INLINE void Replayer::reissue(Step &step) {
  const StreamId streamId = step.streamId;
  for (const Access &access : step.accesses) {
    Allocation &allocation = *access.of;
    if (!Allocations::isStillThere(allocation))
      failAtSite(ErrorId::FreedMemory, {}, "recomputing a buffer", nullptr,
                 "memory that it depends on has been freed by a call that "
                 "was not differentiated; raise the memory budget");
    const Version *held =
        allocation.resident ? allocation.resident : allocation.current;
    const bool stale = access.before && access.before != held;
    if (stale || access.writes)
      displace(allocation, streamId);
    if (stale) {
      snapshots.load(*access.before, streamId);
      allocation.resident = access.before;
    }
    timeline.wait(streamId, allocation.byUser);
    timeline.wait(streamId, allocation.byRuntime);
    // Before the call, so that a failure still has the contents put back.
    if (access.writes)
      allocation.resident = access.after;
  }
  const Stream stream = timeline.stream(streamId);
  const OnDevice on(stream.device);
  check(step.issue(), "replaying an operation", step.where);
  debugWait(stream, "replaying an operation", step.where);
  ++Meter::counts().use.replayedOperations;
  const Stamp done = timeline.stamp(streamId);
  for (const Access &access : step.accesses) {
    if (access.writes)
      access.of->noteOurWrite(done);
    else
      access.of->byRuntime.note(done);
  }
}

} // namespace clad::detail
