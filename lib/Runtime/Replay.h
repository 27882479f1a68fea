// Recomputes versions that were not kept, by issuing recorded operations again.
//
// An operation's closure has the user's pointers in it, so a replay runs in the
// user's memory. The contents that it displaces are saved and later put back.
#pragma once

#include "Snapshots.h"

#include "clad/Runtime/Checkpoints.h"

namespace clad::detail {

/// How one operation uses one allocation.
struct Access {
  Allocation *of = nullptr;
  bool writes = false;
  bool replacesAll = false; ///< The old contents have no effect on the new.
  bool pulled = false;      ///< The operation's pullback reads it.
  Version *before = nullptr, *after = nullptr;
};

struct Accesses : std::vector<Access> {
  /// Null stands for ordinary host memory, which is not tracked.
  void add(Access access);
};

/// A recorded launch, copy or memset.
struct Step {
  Operation issue;
  size_t index = 0;
  StreamId streamId = -1;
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
  void recompute(std::deque<Step> &steps, const Accesses &needs);

  /// Makes \p allocation hold what the program left in it.
  void putBack(Allocation &allocation);

  void putBackAll() {
    while (!displaced.empty())
      putBack(*displaced.back());
  }

  /// Puts back what code outside our sight may read: memory that the host can
  /// see, and memory that was last written before operation \p index.
  void putBackVisible(size_t index);

private:
  static bool isNeeded(const Accesses &needs, const Version *version);

  /// Finds the steps that lead from available versions to the needed ones.
  void slice(std::deque<Step> &steps, const Accesses &needs);

  /// What it costs to keep a step's results for later pullbacks.
  static size_t denseBytes(const Step &step, const Accesses &needs);

  /// A checkpoint, or cut, keeps every version that is alive between two steps.
  /// Cuts follow the binomial schedule until the rest can be kept whole. Its
  /// unit is the number of steps that cost as much to keep as one cut.
  void planCheckpoints(const Accesses &needs);

  void displace(Allocation &allocation, StreamId streamId);

  /// The user's events are not replayed, so each step waits for all other uses.
  void reissue(Step &step);

  Timeline &timeline;
  Snapshots &snapshots;
  std::vector<Allocation *> displaced;
  std::vector<Step *> work;
  std::vector<size_t> cuts; ///< Positions in work; a cut comes before its step.
  size_t denseFrom = 0;
};

} // namespace clad::detail
