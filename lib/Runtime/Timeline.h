// Orders work between streams. The user's events are not mirrored: memory
// remembers where it was last used, and another stream that needs it waits for
// that point. With one stream, the only event is for new shadows.
#pragma once

#include "Cuda.h"

#include <deque>
#include <map>

namespace clad::detail {

/// The index of a stream in a Timeline, or -1 for none.
using StreamId = int;

/// The end of an operation: the count of those issued on its stream so far.
struct Stamp {
  StreamId streamId = -1;
  size_t tick = 0;
};

/// The latest use on each stream, with the most recent last.
struct Uses : std::vector<Stamp> {
  void note(Stamp stamp);
};

class Timeline : Immovable {
public:
  explicit Timeline(cudaStream_t nullStream) : defaultStream(nullStream) {}

  ~Timeline();

  /// What the user means by a null stream.
  const cudaStream_t defaultStream; // NOLINT(misc-misplaced-const)

  Stream stream(StreamId streamId) const {
    return states[heirOf(streamId)].stream;
  }

  /// \p device says whose stream a default stream is.
  StreamId idOf(cudaStream_t handle, int device);

  /// The same for a handle from the forward sweep, which may be stale.
  StreamId idInReverse(cudaStream_t handle, int device);

  /// The function has destroyed this stream, though that may be deferred.
  void noteDestroyed(StreamId streamId) { states[streamId].isDestroyed = true; }
  bool isDestroyed(StreamId streamId) const {
    return states[streamId].isDestroyed;
  }

  /// This stream is about to be destroyed now. One of ours takes its place.
  void replace(StreamId streamId);

  /// A stream of our own, for work that has no stream of the user's to go on.
  StreamId privateStream(int device);

  /// Call after issuing work. With several streams, an event is recorded at
  /// once, so that a later wait does not take in what follows.
  Stamp stamp(StreamId streamId);

  /// Like stamp, but always records an event.
  Stamp mark(StreamId streamId);

  /// Later work on \p streamId comes after \p stamp.
  void wait(StreamId streamId, Stamp stamp);

  /// Keeps \p uses short, however many streams there are: one of ours waits for
  /// all but the latest, and stands for them.
  void condense(Uses &uses);

  void wait(StreamId streamId, Uses &uses);

  void waitOnHost(Stamp stamp, const char *operation);

  void waitOnHost(const Uses &uses, const char *operation) {
    for (const Stamp use : uses)
      waitOnHost(use, operation);
  }

  /// Waits for the device, as the user's own call would have.
  cudaError_t waitForDevice(int device);

  /// Orders each of the user's streams after all the work so far, since any of
  /// them may be the one that the caller waits for. Returns that point.
  Stamp join();

  /// Like join, for when something has failed.
  void drain() noexcept;

  /// A stream that is ordered after everything, once join or drain has run.
  Stream lastStream(int device) const;

private:
  static constexpr size_t MarksKept = 16, FewStreams = 8;

  struct Mark {
    cudaEvent_t event = nullptr;
    size_t tick = 0;
  };

  struct State {
    Stream stream;
    bool isPrivate = false, isBusy = false, isDestroyed = false;
    size_t now = 0;
    size_t finished = 0; ///< The host has waited for this tick.
    Uses awaited;        ///< Some points that this stream is known to follow.
    Mark marks[MarksKept];
    size_t marksMade = 0;
    /// Once the stream is replaced, the point that follows all its work.
    Stamp heir;
  };

  StreamId add(Stream added, bool isPrivate);

  StreamId heirOf(StreamId streamId) const {
    const StreamId heir = states[streamId].heir.streamId;
    return heir < 0 ? streamId : heir;
  }
  Stamp inherited(Stamp stamp) const {
    return stamp.streamId >= 0 && heirOf(stamp.streamId) != stamp.streamId
               ? states[stamp.streamId].heir
               : stamp;
  }

  StreamId anyStream() const;

  bool isFinished(Stamp stamp) const {
    return stamp.streamId < 0 || stamp.tick <= states[stamp.streamId].finished;
  }

  /// Reuses the oldest event: a wait refers to the recording that preceded it.
  static const Mark &record(State &state);

  static const Mark &markAfter(State &state, size_t tick);

  std::deque<State> states;
  /// Those given work since the host last waited for the device.
  std::vector<State *> busy;
  /// The user's streams. A default one goes with its device, and others with
  /// -1.
  std::map<std::pair<cudaStream_t, int>, StreamId> byHandle;
  std::map<cudaStream_t, StreamId> replaced;
  std::vector<StreamId> own; ///< The private ones.
};

} // namespace clad::detail
