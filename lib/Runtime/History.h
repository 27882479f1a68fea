// Keeps, for each pullback, the memory as its launch saw it.
//
// A launch marks the versions that its pullback reads, and whatever overwrites
// a marked version first takes a snapshot. That is all, for most calls. Once
// the snapshots fill an eighth of the budget, operations are also recorded. If
// they then fill all of it, only the versions alive at every stride-th
// operation stay, the stride doubling as needed, and the reverse sweep
// recomputes the others.
#pragma once

#include "Replay.h"

namespace clad::detail {

/// What a pullback reads of the program's memory.
struct Pulls {
  struct Range : Extent {
    Allocation *of;
    bool isClobbered; ///< The pullback also writes it.
    std::vector<VersionRange> contents;
  };

  /// Ranges that overlap become one, so that pointers alias in a copy as they
  /// did. A null \p allocation stands for ordinary host memory.
  void add(Allocation *allocation, Extent range, bool isClobbered);

  std::vector<Range> ranges;
  size_t index = 0; ///< The number of the operation.
};

/// How one of the user's operations uses memory.
struct Accesses {
  enum class Use : unsigned char {
    Read,
    Write,
    Replace ///< The old contents have no effect on the new.
  };
  struct Range : Extent {
    Allocation *of;
    Use use;
  };

  /// A null \p allocation stands for ordinary host memory, which is not
  /// tracked.
  void add(Allocation *allocation, Extent range, Use use);

  std::vector<Range> ranges;
  Pulls pulls;
  std::vector<VersionRange> inputs; ///< What a replay would start from.
};

class History : Immovable {
public:
  explicit History(Timeline &order)
      : snapshots(order), replayer(order, versions, snapshots),
        timeline(order) {}

  Versions versions;
  Snapshots snapshots;
  Replayer replayer;

  bool isRecording() const { return recording; }

  /// Call before issuing one of the user's operations on \p streamId.
  void prepare(Accesses &accesses, StreamId streamId, bool replayable);

  /// Call after issuing it. \p again, unless it is empty, can issue it again.
  void commit(Accesses &accesses, StreamId streamId, Operation again);

  /// For a write that happens at once, on the host or on a stream unknown to
  /// us. Returns whether any version was there.
  bool prepareUnseenWrite(Allocation &allocation, Extent range);

  /// The same for a store to \p range by the host. What it leaves cannot be
  /// recomputed, so the rest keeps its version. Returns the range that the host
  /// may now write.
  Extent prepareHostStore(Allocation &allocation, Extent range);

  /// Makes what a pullback reads available.
  void recall(const Pulls &pulls);

  /// Call after issuing that pullback on \p streamId.
  void release(const Pulls &pulls, StreamId streamId);

private:
  /// The live versions that have one kind of user.
  struct Marks {
    decltype(&Version::firstPull) firstUser;
    std::map<const Allocation *, Runs> marked;
  };

  /// Notes that this operation uses the live contents of \p range, and returns
  /// their names.
  std::vector<VersionRange> mark(Marks &kind, Allocation &allocation,
                                 Extent range);

  void startRecordingIfNeeded(const Accesses &accesses, int device);

  /// The live contents of \p range are about to be overwritten.
  bool retire(Allocation &allocation, Extent range, StreamId streamId);

  bool isKept(const Version &version) const;
  bool fitsReplays(size_t more, int device);
  void thin();

  /// The reverse sweep has passed the operations from \p index on.
  void forgetFrom(size_t index);

  Timeline &timeline;
  Marks pulled{&Version::firstPull, {}}, fed{&Version::firstFeed, {}};
  std::deque<Step> steps;
  size_t clock = 0; ///< The number of the next operation.
  bool recording = false;
  /// Zero while every version that a pullback reads is kept.
  size_t stride = 0;
};

} // namespace clad::detail
