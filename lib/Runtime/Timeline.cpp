#include "Timeline.h"

#include <utility>

namespace clad::detail {

CLAD_INLINE void Uses::note(Stamp stamp) {
  const auto old = std::find_if(begin(), end(), [&](Stamp each) {
    return each.streamId == stamp.streamId;
  });
  if (old != end())
    erase(old);
  push_back(stamp);
}

CLAD_INLINE Timeline::~Timeline() {
  for (State &state : states) {
    for (const Mark &mark : state.marks)
      if (mark.event)
        cudaEventDestroy(mark.event);
    if (state.isPrivate && state.stream.handle)
      cudaStreamDestroy(state.stream.handle);
  }
}

CLAD_INLINE StreamId Timeline::idOf(cudaStream_t handle, int device) {
  if (!handle)
    handle = defaultStream;
  const bool isDefault = isDefaultStream(handle);
  const std::pair key(handle, isDefault ? device : -1);
  if (const auto known = byHandle.find(key); known != byHandle.end())
    return known->second;
#if CUDART_VERSION >= 12080
  // A copy may be given to a stream of another device.
  int devices = 1;
  check(cudaGetDeviceCount(&devices), "cudaGetDeviceCount");
  if (!isDefault && devices > 1)
    check(cudaStreamGetDevice(handle, &device), "cudaStreamGetDevice");
#else
  if (!isDefault)
    device = currentDevice();
#endif
  return byHandle.emplace(key, add({device, handle}, false)).first->second;
}

CLAD_INLINE StreamId Timeline::idInReverse(cudaStream_t handle, int device) {
  const auto stale = replaced.find(handle);
  return stale == replaced.end() ? idOf(handle, device) : stale->second;
}

CLAD_INLINE void Timeline::replace(StreamId streamId) {
  State &state = states[streamId];
  const StreamId heir = privateStream(state.stream.device);
  wait(heir, stamp(streamId));
  replaced[state.stream.handle] = heir;
  state.heir = stamp(heir);
  byHandle.erase({state.stream.handle, -1});
  for (Mark &mark : state.marks)
    if (mark.event)
      cudaEventDestroy(std::exchange(mark.event, nullptr));
  state.isPrivate = true;
  state.stream.handle = nullptr;
}

CLAD_INLINE StreamId Timeline::privateStream(int device) {
  for (const StreamId streamId : own)
    if (stream(streamId).device == device)
      return streamId;
  const OnDevice on(device);
  const StreamId streamId = add({device, nullptr}, true);
  check(cudaStreamCreateWithFlags(&states[streamId].stream.handle,
                                  cudaStreamNonBlocking),
        "cudaStreamCreateWithFlags");
  own.push_back(streamId);
  return streamId;
}

CLAD_INLINE Stamp Timeline::stamp(StreamId streamId) {
  streamId = heirOf(streamId);
  State &state = states[streamId];
  if (!state.isBusy)
    busy.push_back(&state);
  state.isBusy = true;
  ++state.now;
  // Host code comes next, and we cannot tell which memory it will touch.
  if (locksManagedMemory(state.stream.device))
    waitOnHost(Stamp{streamId, state.now}, "waiting for managed memory");
  else if (byHandle.size() > 1 && !state.isPrivate)
    record(state);
  return {streamId, state.now};
}

CLAD_INLINE Stamp Timeline::mark(StreamId streamId) {
  const Stamp now = stamp(streamId);
  markAfter(states[now.streamId], now.tick);
  return now;
}

CLAD_INLINE void Timeline::wait(StreamId streamId, Stamp stamp) {
  streamId = heirOf(streamId);
  stamp = inherited(stamp);
  if (stamp.streamId == streamId || isFinished(stamp))
    return;
  State &waiter = states[streamId];
  for (const Stamp known : waiter.awaited)
    if (known.streamId == stamp.streamId && known.tick >= stamp.tick)
      return;
  const Mark &mark = markAfter(states[stamp.streamId], stamp.tick);
  const OnDevice on(waiter.stream.device);
  check(cudaStreamWaitEvent(waiter.stream.handle, mark.event, 0),
        "cudaStreamWaitEvent");
  waiter.awaited.note({stamp.streamId, mark.tick});
  if (waiter.awaited.size() > FewStreams)
    waiter.awaited.erase(waiter.awaited.begin());
}

CLAD_INLINE void Timeline::condense(Uses &uses) {
  if (uses.size() <= FewStreams)
    return;
  const StreamId hub = privateStream(stream(uses.back().streamId).device);
  for (size_t i = 0; i + 1 < uses.size(); ++i)
    wait(hub, uses[i]);
  const Stamp all = stamp(hub), latest = uses.back();
  uses.clear();
  uses.note(all);
  if (latest.streamId != hub)
    uses.note(latest);
}

CLAD_INLINE void Timeline::wait(StreamId streamId, Uses &uses) {
  condense(uses);
  for (const Stamp use : uses)
    wait(streamId, use);
}

CLAD_INLINE void Timeline::waitOnHost(Stamp stamp, const char *operation) {
  stamp = inherited(stamp);
  if (isFinished(stamp))
    return;
  State &state = states[stamp.streamId];
  const OnDevice on(state.stream.device);
  check(cudaStreamSynchronize(state.stream.handle), operation);
  state.finished = state.now;
}

CLAD_INLINE cudaError_t Timeline::waitForDevice(int device) {
  const OnDevice on(device);
  const cudaError_t code = cudaDeviceSynchronize();
  for (size_t i = busy.size(); code == cudaSuccess && i-- > 0;)
    if (State &state = *busy[i]; state.stream.device == device) {
      state.finished = state.now;
      state.isBusy = false;
      busy.erase(busy.begin() + i);
    }
  return code;
}

CLAD_INLINE Stamp Timeline::join() {
  if (states.empty())
    return {};
  const StreamId count = StreamId(states.size()), hub = anyStream();
  bool waited = false;
  for (StreamId streamId = 0; streamId < count; ++streamId) {
    const Stamp end{streamId, states[streamId].now};
    waited |= streamId != hub && !isFinished(end);
    wait(hub, end);
  }
  const Stamp joined = waited ? stamp(hub) : Stamp{hub, states[hub].now};
  for (StreamId streamId = 0; streamId < count; ++streamId)
    if (!states[streamId].isPrivate)
      wait(streamId, joined);
  return joined;
}

CLAD_INLINE void Timeline::drain() noexcept {
  for (State &state : states) {
    const OnDevice on(state.stream.device);
    if (state.stream.handle)
      cudaStreamSynchronize(state.stream.handle);
    state.finished = state.now;
  }
}

CLAD_INLINE Stream Timeline::lastStream(int device) const {
  for (const State &state : states)
    if (!state.isPrivate && state.stream.device == device)
      return state.stream;
  return states.empty() ? Stream{device} : stream(anyStream());
}

CLAD_INLINE StreamId Timeline::add(Stream added, bool isPrivate) {
  State &state = states.emplace_back();
  state.stream = added;
  state.isPrivate = isPrivate;
  return StreamId(states.size() - 1);
}

CLAD_INLINE StreamId Timeline::anyStream() const {
  for (size_t i = 0; i < states.size(); ++i)
    if (!states[i].isPrivate)
      return StreamId(i);
  return 0;
}

CLAD_INLINE const Timeline::Mark &Timeline::record(State &state) {
  const OnDevice on(state.stream.device);
  Mark &mark = state.marks[state.marksMade++ % MarksKept];
  if (!mark.event)
    check(cudaEventCreateWithFlags(&mark.event, cudaEventDisableTiming),
          "cudaEventCreateWithFlags");
  check(cudaEventRecord(mark.event, state.stream.handle), "cudaEventRecord");
  mark.tick = state.now;
  return mark;
}

CLAD_INLINE const Timeline::Mark &Timeline::markAfter(State &state,
                                                      size_t tick) {
  const Mark *earliest = nullptr;
  for (const Mark &mark : state.marks)
    if (mark.tick >= tick && (!earliest || mark.tick < earliest->tick))
      earliest = &mark;
  return earliest ? *earliest : record(state);
}

} // namespace clad::detail
