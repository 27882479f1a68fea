// Recomputes versions that were not kept, by issuing recorded operations again.
//
// An operation's closure has the user's pointers in it, so a replay runs in the
// user's memory. The contents that it displaces are saved and later put back.
#pragma once

#include "Checkpoints.h"
#include "Closure.h"
#include "Snapshots.h"

namespace clad::detail {

/// How one operation uses one allocation.
struct Access {
  Allocation *of = nullptr;
  bool writes = false;
  bool replacesAll = false; ///< The old contents have no effect on the new.
  bool pulled = false;      ///< The operation's pullback reads it.
  Version *before = nullptr, *after = nullptr;
};

struct Accesses : List<Access> {
  /// Null stands for ordinary host memory, which is not tracked.
  void add(Access access) {
    if (!access.of)
      return;
    for (Access &same : *this)
      if (same.of == access.of) {
        same.writes |= access.writes;
        same.pulled |= access.pulled;
        same.replacesAll &= access.replacesAll;
        return;
      }
    push(access);
  }
};

/// A recorded launch, copy or memset.
struct Step : Immovable {
  explicit Step(Closure call) : issue(call.clone()) {}
  ~Step() { issue.destroy(); }

  void replace(Closure call) {
    const Closure old = issue;
    issue = call.clone();
    old.destroy();
  }

  Closure issue;
  size_t index = 0;
  Track track = -1;
  const char *where = nullptr;
  Accesses accesses;
  Block log; ///< The bytes that an upload brought.
};

class Replayer : Immovable {
public:
  Replayer(Timeline &order, Snapshots &store)
      : timeline(order), snapshots(store) {}

  /// Gives a snapshot to each `before` of \p needs that has been lost, and to
  /// as many of the versions on the way as the budget allows.
  void recompute(const List<Step *> &steps, const Accesses &needs) {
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
          snapshots.take(*made, work[i]->track);
      }
    }
  }

  /// Makes \p allocation hold what the program left in it.
  void putBack(Allocation &allocation) {
    if (!allocation.resident)
      return;
    if (allocation.resident != allocation.current)
      snapshots.load(*allocation.current, allocation.rewritten.track);
    allocation.resident = nullptr;
    snapshots.drop(*allocation.current);
    if (allocation.hostCanSee())
      timeline.waitOnHost(allocation.rewritten, "restoring a snapshot");
    size_t at = 0;
    while (displaced[at] != &allocation)
      ++at;
    displaced.erase(at);
  }

  void putBackAll() {
    while (!displaced.empty())
      putBack(*displaced.back());
  }

  /// Puts back what code outside our sight may read: memory that the host can
  /// see, and memory that was last written before operation \p index.
  void putBackVisible(size_t index) {
    for (size_t i = displaced.size(); i-- > 0;)
      if (displaced[i]->hostCanSee() || displaced[i]->lastWrite < index)
        putBack(*displaced[i]);
  }

private:
  static bool isNeeded(const Accesses &needs, const Version *version) {
    for (const Access &need : needs)
      if (need.before == version)
        return true;
    return false;
  }

  /// Finds the steps that lead from available versions to the needed ones.
  void slice(const List<Step *> &steps, const Accesses &needs) {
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
      for (const Access &access : steps[i]->accesses)
        if (access.after && access.after->wanted) {
          access.after->wanted = false;
          --open;
        }
      if (open == openBefore)
        continue;
      work.push(steps[i]);
      for (const Access &access : steps[i]->accesses)
        want(access.before);
    }
    if (open > 0)
      fail({}, "internal error: a buffer's old contents cannot be recomputed");
    for (size_t i = 0, j = work.size(); i + 1 < j; ++i, --j) {
      Step *first = work[i];
      work[i] = work[j - 1];
      work[j - 1] = first;
    }
  }

  /// What it costs to keep a step's results for later pullbacks.
  static size_t denseBytes(const Step &step, const Accesses &needs) {
    size_t bytes = 0;
    for (const Access &access : step.accesses)
      if (access.after && access.after->readers > 0 &&
          !access.after->isAvailable() && !isNeeded(needs, access.after))
        bytes += access.of->bytes;
    return bytes;
  }

  /// A checkpoint, or cut, keeps every version that is alive between two steps.
  /// Cuts follow the binomial schedule until the rest can be kept whole. Its
  /// unit is the number of steps that cost as much to keep as one cut.
  void planCheckpoints(const Accesses &needs) {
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
    size_t room = snapshots.budget() - lesser(held, snapshots.budget());
    const double stepsPerByte = double(work.size()) / double(greater(dense, 1));
    const size_t unit = greater(size_t(stepsPerByte * double(cutBytes)), 1);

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
      cuts.push(cut);
      room -= cutBytes;
    }
    while (dense > room)
      skip();
  }

  void displace(Allocation &allocation, Track track) {
    if (allocation.resident)
      return;
    displaced.makeRoom();
    snapshots.take(*allocation.current, track);
    allocation.resident = allocation.current;
    allocation.rewritten = allocation.current->taken;
    displaced.push(&allocation);
  }

  /// The user's events are not replayed, so each step waits for all other uses.
  void reissue(Step &step) {
    const Track track = step.track;
    for (const Access &access : step.accesses) {
      Allocation &allocation = *access.of;
      if (!Allocations::isStillThere(allocation))
        failAtSite({}, "recomputing a buffer", nullptr,
                   "memory that it depends on has been freed by a call that "
                   "was not differentiated; raise the memory budget");
      const Version *held =
          allocation.resident ? allocation.resident : allocation.current;
      const bool stale = access.before && access.before != held;
      if (stale || access.writes)
        displace(allocation, track);
      if (stale) {
        snapshots.load(*access.before, track);
        allocation.resident = access.before;
      }
      timeline.wait(track, allocation.byUser);
      timeline.wait(track, allocation.byRuntime);
      // Before the call, so that a failure still has the contents put back.
      if (access.writes)
        allocation.resident = access.after;
    }
    const Lane lane = timeline.lane(track);
    const OnDevice on(lane.device);
    check(step.issue(), "replaying an operation", step.where);
    debugWait(lane, "replaying an operation", step.where);
    ++Meter::counts().use.replayedOperations;
    const Stamp done = timeline.stamp(track);
    for (const Access &access : step.accesses) {
      if (access.writes)
        access.of->noteOurWrite(done);
      else
        access.of->byRuntime.note(done);
    }
  }

  Timeline &timeline;
  Snapshots &snapshots;
  List<Allocation *> displaced;
  List<Step *> work;
  List<size_t> cuts; ///< Positions in work; a cut comes before its step.
  size_t denseFrom = 0;
};

} // namespace clad::detail
