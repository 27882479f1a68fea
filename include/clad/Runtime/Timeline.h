// Orders work between streams. The user's events are not mirrored: memory
// remembers where it was last used, and another stream that needs it waits for
// that point. With one stream, the only event is for new shadows.
#pragma once

#include "CudaCalls.h"
#include "List.h"

namespace clad::detail {

/// The index of a lane in a Timeline.
using Track = int;

/// The end of an operation: the count of those issued on its track so far.
struct Stamp {
  Track track = -1;
  size_t tick = 0;
};

/// The latest use on each track, with the most recent last.
struct Uses : List<Stamp> {
  void note(Stamp stamp) {
    for (size_t i = size(); i-- > 0;)
      if ((*this)[i].track == stamp.track)
        erase(i);
    push(stamp);
  }
};

class Timeline : Immovable {
public:
  ~Timeline() {
    for (State *state : states) {
      for (const Mark &mark : state->marks)
        if (mark.event)
          cudaEventDestroy(mark.event);
      if (state->isPrivate && state->lane.stream)
        cudaStreamDestroy(state->lane.stream);
      delete state;
    }
  }

  Lane lane(Track track) const { return states[track]->lane; }

  /// \p device says whose stream a default stream is.
  Track trackOf(cudaStream_t stream, int device) {
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
    if (!stream)
      stream = cudaStreamPerThread;
#else
    if (stream == cudaStreamLegacy)
      stream = nullptr;
#endif
    const bool isDefault = isDefaultStream(stream);
    const size_t at = byStream.countWhile([&](Track each) {
      const Lane known = lane(each);
      return known.stream == stream ? isDefault && known.device < device
                                    : size_t(known.stream) < size_t(stream);
    });
    if (at < byStream.size() && lane(byStream[at]).stream == stream &&
        (!isDefault || lane(byStream[at]).device == device))
      return byStream[at];
#if CUDART_VERSION >= 12080
    // A copy may be given to a stream of another device.
    int devices = 1;
    check(cudaGetDeviceCount(&devices), "cudaGetDeviceCount");
    if (!isDefault && devices > 1)
      check(cudaStreamGetDevice(stream, &device), "cudaStreamGetDevice");
#else
    if (!isDefault)
      device = currentDevice();
#endif
    byStream.makeRoom();
    byStream.insert(at, add({device, stream}, false));
    return byStream[at];
  }

  /// A stream of our own, for work that has no stream of the user's to go on.
  Track privateTrack(int device) {
    for (const Track track : own)
      if (lane(track).device == device)
        return track;
    const OnDevice on(device);
    own.makeRoom();
    const Track track = own.push(add({device, nullptr}, true));
    check(cudaStreamCreateWithFlags(&states[track]->lane.stream,
                                    cudaStreamNonBlocking),
          "cudaStreamCreateWithFlags");
    return track;
  }

  /// Call after issuing work. With several streams, an event is recorded at
  /// once, so that a later wait does not take in what follows.
  Stamp stamp(Track track) {
    State &state = *states[track];
    if (!state.isBusy)
      busy.push(&state);
    state.isBusy = true;
    ++state.now;
    // Host code comes next, and we cannot tell which memory it will touch.
    if (locksManagedMemory(state.lane.device))
      waitOnHost(Stamp{track, state.now}, "waiting for managed memory");
    else if (byStream.size() > 1 && !state.isPrivate)
      record(state);
    return {track, state.now};
  }

  /// Later work on \p track comes after \p stamp.
  void wait(Track track, Stamp stamp) {
    if (stamp.track == track || isFinished(stamp))
      return;
    State &waiter = *states[track];
    for (const Stamp known : waiter.awaited)
      if (known.track == stamp.track && known.tick >= stamp.tick)
        return;
    const Mark &mark = markAfter(*states[stamp.track], stamp.tick);
    const OnDevice on(waiter.lane.device);
    check(cudaStreamWaitEvent(waiter.lane.stream, mark.event, 0),
          "cudaStreamWaitEvent");
    waiter.awaited.note({stamp.track, mark.tick});
    if (waiter.awaited.size() > FewTracks)
      waiter.awaited.erase(0);
  }

  /// Keeps \p uses short, however many streams there are: one of ours waits for
  /// all but the latest, and stands for them.
  void condense(Uses &uses) {
    if (uses.size() <= FewTracks)
      return;
    const Track hub = privateTrack(lane(uses.back().track).device);
    for (size_t i = 0; i + 1 < uses.size(); ++i)
      wait(hub, uses[i]);
    const Stamp all = stamp(hub), latest = uses.back();
    uses.clear();
    uses.note(all);
    if (latest.track != hub)
      uses.note(latest);
  }

  void wait(Track track, Uses &uses) {
    condense(uses);
    for (const Stamp use : uses)
      wait(track, use);
  }

  void waitOnHost(Stamp stamp, const char *operation) {
    if (isFinished(stamp))
      return;
    State &state = *states[stamp.track];
    const OnDevice on(state.lane.device);
    check(cudaStreamSynchronize(state.lane.stream), operation);
    state.finished = state.now;
  }

  void waitOnHost(const Uses &uses, const char *operation) {
    for (const Stamp use : uses)
      waitOnHost(use, operation);
  }

  /// Waits for the device, as the user's own call would have.
  cudaError_t waitForDevice(int device) {
    const OnDevice on(device);
    const cudaError_t code = cudaDeviceSynchronize();
    for (size_t i = busy.size(); code == cudaSuccess && i-- > 0;)
      if (State &state = *busy[i]; state.lane.device == device) {
        state.finished = state.now;
        state.isBusy = false;
        busy.erase(i);
      }
    return code;
  }

  /// Orders each of the user's streams after all the work so far, since any of
  /// them may be the one that the caller waits for. Returns that point.
  Stamp join() {
    if (states.empty())
      return {};
    const Track tracks = Track(states.size()), hub = anyTrack();
    bool waited = false;
    for (Track track = 0; track < tracks; ++track) {
      const Stamp end{track, states[track]->now};
      waited |= track != hub && !isFinished(end);
      wait(hub, end);
    }
    const Stamp joined = waited ? stamp(hub) : Stamp{hub, states[hub]->now};
    for (Track track = 0; track < tracks; ++track)
      if (!states[track]->isPrivate)
        wait(track, joined);
    return joined;
  }

  /// Like join, for when something has failed.
  void drain() noexcept {
    for (State *state : states) {
      const OnDevice on(state->lane.device);
      cudaStreamSynchronize(state->lane.stream);
      state->finished = state->now;
    }
  }

  /// A lane that is ordered after everything, once join or drain has run.
  Lane lastLane(int device) const {
    for (const State *state : states)
      if (!state->isPrivate && state->lane.device == device)
        return state->lane;
    return states.empty() ? Lane{device, nullptr} : lane(anyTrack());
  }

private:
  static constexpr size_t MarksKept = 16, FewTracks = 8;

  struct Mark {
    cudaEvent_t event = nullptr;
    size_t tick = 0;
  };

  struct State {
    Lane lane;
    bool isPrivate = false, isBusy = false;
    size_t now = 0;
    size_t finished = 0; ///< The host has waited for this tick.
    Uses awaited;        ///< Some points that this track is known to follow.
    Mark marks[MarksKept];
    size_t marksMade = 0;
  };

  Track add(Lane added, bool isPrivate) {
    states.makeRoom();
    State *state = states.push(new State);
    state->lane = added;
    state->isPrivate = isPrivate;
    return Track(states.size() - 1);
  }

  Track anyTrack() const {
    for (size_t i = 0; i < states.size(); ++i)
      if (!states[i]->isPrivate)
        return Track(i);
    return 0;
  }

  bool isFinished(Stamp stamp) const {
    return stamp.track < 0 || stamp.tick <= states[stamp.track]->finished;
  }

  /// Reuses the oldest event: a wait refers to the recording that preceded it.
  static const Mark &record(State &state) {
    const OnDevice on(state.lane.device);
    Mark &mark = state.marks[state.marksMade++ % MarksKept];
    if (!mark.event)
      check(cudaEventCreateWithFlags(&mark.event, cudaEventDisableTiming),
            "cudaEventCreateWithFlags");
    check(cudaEventRecord(mark.event, state.lane.stream), "cudaEventRecord");
    mark.tick = state.now;
    return mark;
  }

  static const Mark &markAfter(State &state, size_t tick) {
    const Mark *earliest = nullptr;
    for (const Mark &mark : state.marks)
      if (mark.tick >= tick && (!earliest || mark.tick < earliest->tick))
        earliest = &mark;
    return earliest ? *earliest : record(state);
  }

  List<State *> states;
  List<State *> busy; ///< Given work since the host last waited for the device.
  List<Track> byStream,
      own; ///< The user's tracks, sorted, and the private ones.
};

} // namespace clad::detail
