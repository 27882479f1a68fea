// Recomputes versions that were not kept, by issuing recorded operations again.
//
// An operation's closure has the user's pointers in it, so a replay runs in the
// user's memory. The contents that it displaces are saved and later put back.
#pragma once

#include "Runs.h"
#include "Snapshots.h"

namespace clad::detail {

/// A recorded launch, copy or memset.
struct Step {
  Operation issue;
  size_t index = 0;
  StreamId streamId = -1;
  const char *where = nullptr;
  std::vector<VersionRange> inputs, outputs;
};

class Replayer : Immovable {
public:
  Replayer(Timeline &order, Versions &known, Snapshots &store)
      : timeline(order), versions(known), snapshots(store) {}

  /// For the pullback of operation \p index, gives a snapshot to each of
  /// \p needs that has been lost, and to as many of the versions on the way as
  /// the budget allows.
  void recompute(const std::vector<Version *> &needs, size_t index);

  /// Makes \p allocation hold \p contents, which are available, unless that
  /// would take a copy of more than \p mostBytes. Returns whether it has.
  bool restore(Allocation &allocation,
               const std::vector<VersionRange> &contents, size_t mostBytes,
               StreamId streamId);

  /// Makes \p allocation hold what the program left in it.
  void putBack(Allocation &allocation);
  void putBackAll();

  /// Puts back what code outside our sight may read: memory that the host can
  /// see, and memory that was last written before operation \p index.
  void putBackVisible(size_t index);

private:
  /// An allocation that a replay has changed.
  struct Changed {
    std::vector<Version *> displaced;
    VersionMap resident;
  };

  /// Which results of a replay to keep. A checkpoint keeps every version that
  /// is alive before a step. From `denseFrom` on, all that pullbacks read stay.
  struct Schedule {
    std::vector<size_t> checkpoints;
    size_t denseFrom = 0;
  };

  /// The steps that lead from available versions to \p needs, in order.
  std::vector<Step *> stepsTo(const std::vector<Version *> &needs);

  Schedule plan(const std::vector<Step *> &work,
                const std::vector<Version *> &needs, size_t index);

  /// Makes its allocation hold \p version, which is available.
  void bringIn(Version &version, StreamId streamId);

  /// Gets \p version's range ready to be overwritten with it.
  void makePlaceFor(Version &version, StreamId streamId);

  /// The user's events are not replayed, so each step waits for all other uses.
  void reissue(Step &step);

  Timeline &timeline;
  Versions &versions;
  Snapshots &snapshots;
  std::map<Allocation *, Changed> changed;
  /// What `restore` has found or put in place, and is still there.
  std::map<const Allocation *, Runs> restored;
};

} // namespace clad::detail
