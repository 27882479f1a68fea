// Streams, events and host functions.

#include "Api/Call.h"
#include "Api/Process.h"

#include <chrono>
#include <map>
#include <memory>

using namespace cuclad::sim;

namespace {
using TimePoint = std::chrono::steady_clock::time_point;

struct Event {
  int Device = 0;
  unsigned Flags = 0;
  /// What its last record stands for.
  Clock Work;
  /// When the stream reached that record. Null before the first.
  std::shared_ptr<TimePoint> Time;
};
} // namespace

constexpr int HighestPriority = -5;

static std::map<cudaEvent_t, Event> &events() {
  static auto *Events = new std::map<cudaEvent_t, Event>;
  return *Events;
}

static Event *findEvent(Call &Current, cudaEvent_t Handle) {
  Current.trace("event", toId(Handle));
  auto Found = events().find(Handle);
  return Found == events().end() ? nullptr : &Found->second;
}

template <class Body>
static cudaError_t eventCall(const char *Name, cudaEvent_t Handle, Body Run) {
  return runtimeCall(Name, [&](Call &Current) {
    Event *Found = findEvent(Current, Handle);
    return Found ? Run(*Found) : cudaErrorInvalidResourceHandle;
  });
}

static cudaError_t makeStream(const char *Name, cudaStream_t *Result,
                              unsigned Flags, int Priority) {
  return runtimeCall(Name, [&](Call &Current) {
    if (!Result || (Flags & ~cudaStreamNonBlocking))
      return cudaErrorInvalidValue;
    Stream &New = createStream(StreamKind::Created, Current.device(), Flags);
    New.Priority = std::clamp(Priority, HighestPriority, 0);
    Current.traceStream(New);
    return give(Result, toHandle<cudaStream_t>(New.Id));
  });
}

static cudaError_t makeEvent(const char *Name, cudaEvent_t *Result,
                             unsigned Flags) {
  return runtimeCall(Name, [&](Call &Current) {
    static uint64_t LastId = 0;
    if (!Result || (Flags & ~(cudaEventBlockingSync | cudaEventDisableTiming)))
      return cudaErrorInvalidValue;
    *Result = toHandle<cudaEvent_t>(++LastId);
    events()[*Result] = {Current.device(), Flags, {}, nullptr};
    Current.trace("event", LastId);
    return cudaSuccess;
  });
}

static cudaError_t record(const char *Name, cudaEvent_t Handle,
                          cudaStream_t On) {
  return streamCall(Name, On, [&](Call &Current, Stream &Target) {
    Event *Marker = findEvent(Current, Handle);
    if (!Marker || Marker->Device != Target.Device)
      return cudaErrorInvalidResourceHandle;
    Marker->Time = std::make_shared<TimePoint>();
    std::function<void()> Stamp;
    if (!(Marker->Flags & cudaEventDisableTiming))
      Stamp = [Time = Marker->Time] { *Time = TimePoint::clock::now(); };
    enqueue(Target, Name, std::move(Stamp));
    Marker->Work = Target.Tail;
    return cudaSuccess;
  });
}

static cudaError_t enqueueHost(const char *Name, cudaStream_t Handle,
                               bool IsValid, std::function<void()> Function) {
  return streamCall(Name, Handle, [&](Call &, Stream &Target) {
    if (!IsValid)
      return cudaErrorInvalidValue;
    enqueue(Target, Name, [Function = std::move(Function)] {
      // By then its data is gone.
      if (!hasProgramEnded())
        Function();
    });
    return cudaSuccess;
  });
}

static cudaError_t poll(const Clock &Work) {
  return pollFor(Work) ? cudaSuccess : cudaErrorNotReady;
}

extern "C" {

cudaError_t cudaStreamCreate(cudaStream_t *Result) {
  return makeStream(__func__, Result, cudaStreamDefault, 0);
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *Result, unsigned Flags) {
  return makeStream(__func__, Result, Flags, 0);
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t *Result, unsigned Flags,
                                         int Priority) {
  return makeStream(__func__, Result, Flags, Priority);
}

cudaError_t cudaDeviceGetStreamPriorityRange(int *Lowest, int *Highest) {
  return runtimeCall(__func__, [&](Call &) {
    give(Lowest, 0);
    give(Highest, HighestPriority);
    return cudaSuccess;
  });
}

cudaError_t cudaStreamDestroy(cudaStream_t Handle) {
  return streamCall(__func__, Handle, [](Call &, Stream &Target) {
    if (Target.Kind != StreamKind::Created)
      return cudaErrorInvalidResourceHandle;
    Target.Destroyed = true;
    return cudaSuccess;
  });
}

cudaError_t cudaStreamSynchronize(cudaStream_t Handle) {
  return streamCall(__func__, Handle, [](Call &, Stream &Target) {
    waitFor(workOf(Target));
    return cudaSuccess;
  });
}

cudaError_t cudaStreamQuery(cudaStream_t Handle) {
  return streamCall(__func__, Handle, [](Call &, Stream &Target) {
    return poll(workOf(Target));
  });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t Handle, cudaEvent_t Awaited,
                                unsigned /*Flags*/) {
  return streamCall(__func__, Handle, [&](Call &Current, Stream &Target) {
    const Event *Marker = findEvent(Current, Awaited);
    if (!Marker)
      return cudaErrorInvalidResourceHandle;
    enqueue(Target, Current.name(), nullptr, Marker->Work);
    return cudaSuccess;
  });
}

cudaError_t cudaStreamGetFlags(cudaStream_t Handle, unsigned *Flags) {
  return streamCall(__func__, Handle, [&](Call &, Stream &Target) {
    return give(Flags, Target.Flags);
  });
}

cudaError_t cudaStreamGetPriority(cudaStream_t Handle, int *Priority) {
  return streamCall(__func__, Handle, [&](Call &, Stream &Target) {
    return give(Priority, Target.Priority);
  });
}

#if CUDART_VERSION >= 12080
cudaError_t cudaStreamGetDevice(cudaStream_t Handle, int *Device) {
  return streamCall(__func__, Handle, [&](Call &, Stream &Target) {
    return give(Device, Target.Device);
  });
}
#endif

cudaError_t cudaStreamGetId(cudaStream_t Handle, unsigned long long *Id) {
  return streamCall(__func__, Handle, [&](Call &, Stream &Target) {
    return give(Id, Target.Id);
  });
}

// There are no graphs, so no capture can have begun.
cudaError_t cudaStreamIsCapturing(cudaStream_t Handle,
                                  cudaStreamCaptureStatus *Status) {
  return streamCall(__func__, Handle, [&](Call &, Stream &) {
    return give(Status, cudaStreamCaptureStatusNone);
  });
}

cudaError_t cudaLaunchHostFunc(cudaStream_t Handle, cudaHostFn_t Function,
                               void *Data) {
  return enqueueHost(__func__, Handle, Function != nullptr,
                     [=] { Function(Data); });
}

cudaError_t cudaStreamAddCallback(cudaStream_t Handle,
                                  cudaStreamCallback_t Function, void *Data,
                                  unsigned Flags) {
  return enqueueHost(__func__, Handle, Function && Flags == 0,
                     [=] { Function(Handle, cudaSuccess, Data); });
}

cudaError_t cudaEventCreate(cudaEvent_t *Result) {
  return makeEvent(__func__, Result, cudaEventDefault);
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *Result, unsigned Flags) {
  return makeEvent(__func__, Result, Flags);
}

cudaError_t cudaEventDestroy(cudaEvent_t Handle) {
  return eventCall(__func__, Handle, [&](Event &) {
    events().erase(Handle);
    return cudaSuccess;
  });
}

cudaError_t cudaEventRecord(cudaEvent_t Handle, cudaStream_t On) {
  return record(__func__, Handle, On);
}

cudaError_t cudaEventRecordWithFlags(cudaEvent_t Handle, cudaStream_t On,
                                     unsigned /*Flags*/) {
  return record(__func__, Handle, On);
}

cudaError_t cudaEventSynchronize(cudaEvent_t Handle) {
  return eventCall(__func__, Handle, [](Event &Marker) {
    waitFor(Marker.Work);
    return device(Marker.Device).StickyError;
  });
}

cudaError_t cudaEventQuery(cudaEvent_t Handle) {
  return eventCall(__func__, Handle,
                   [](Event &Marker) { return poll(Marker.Work); });
}

cudaError_t cudaEventElapsedTime(float *Milliseconds, cudaEvent_t Start,
                                 cudaEvent_t End) {
  return runtimeCall(__func__, [&](Call &Current) {
    const Event *First = findEvent(Current, Start);
    const Event *Last = findEvent(Current, End);
    for (const Event *Marker : {First, Last})
      if (!Marker || !Marker->Time || (Marker->Flags & cudaEventDisableTiming))
        return cudaErrorInvalidResourceHandle;
    if (!pollFor(First->Work) || !pollFor(Last->Work))
      return cudaErrorNotReady;
    const std::chrono::duration<float, std::milli> Elapsed =
        *Last->Time - *First->Time;
    return give(Milliseconds, Elapsed.count());
  });
}

} // extern "C"
