// What every runtime call has in common: the lock, the current device, errors
// and the trace.

#ifndef CUCLAD_SIMULATOR_API_CALL_H
#define CUCLAD_SIMULATOR_API_CALL_H

#include "Machine/Devices.h"
#include "Machine/Memory.h"
#include "Machine/Streams.h"
#include "Support/Report.h"

#include <cuda_runtime_api.h>
#include <mutex>

namespace cuclad::sim {

/// The runtime's state for one host thread. It has no destructor, as it must
/// serve static destructors too.
struct HostThread {
  int Device = 0;
  cudaError_t LastError = cudaSuccess;
  /// Set inside the _ptds and _ptsz entry points.
  bool PerThreadDefault = false;
  std::array<Stream *, MaxDevices> Streams{};
};

HostThread &hostThread();

/// One lock covers the whole simulator, running kernels included.
std::recursive_mutex &runtimeLock();

/// Handles are numbers that are never reused, so that a stale one is an error.
template <class Handle> Handle toHandle(uint64_t Id) {
  // The lowest values name the default streams.
  return reinterpret_cast<Handle>(Id << 4);
}
inline uint64_t toId(const void *Handle) {
  return reinterpret_cast<uintptr_t>(Handle) >> 4;
}

class Call {
public:
  explicit Call(const char *Name);

  const char *name() const { return Name; }
  int device() const { return Device; }

  /// Returns null for a handle that is not a live stream's.
  Stream *stream(cudaStream_t Handle);
  void traceStream(const Stream &Target);

  /// Adds " Key=Value" to the call's line in the trace.
  template <class T> void trace(const char *Key, const T &Value) {
    if (options().Trace)
      Details += concat(' ', Key, '=', Value);
  }

  /// For a call that names memory that it may not use. Returns the error, or
  /// in checking mode ends the process with a report.
  cudaError_t badAddress(const void *Address, size_t Bytes) const;

  /// Returns null if there is no room, or if this is the allocation that
  /// CUCLAD_SIM_FAIL_ALLOC picks.
  Allocation *allocate(MemoryKind Kind, int Owner, size_t Bytes);

  cudaError_t finish(cudaError_t Result);

private:
  std::lock_guard<std::recursive_mutex> Lock;
  const char *Name;
  int Device;
  std::string Details;
};

/// Runs \p Body, which takes a Call and returns an error code, as a runtime
/// call that works even after a kernel has failed.
template <class Body> cudaError_t queryCall(const char *Name, Body Run) {
  Call Current(Name);
  return Current.finish(Run(Current));
}

/// The same, but the failure of a kernel on the device is the call's too.
template <class Body> cudaError_t runtimeCall(const char *Name, Body Run) {
  return queryCall(Name, [&](Call &Current) {
    const cudaError_t &Sticky = device(Current.device()).StickyError;
    const cudaError_t Result = Sticky == cudaSuccess ? Run(Current) : Sticky;
    return Sticky == cudaSuccess ? Result : Sticky;
  });
}

/// The same for a \p Body that takes the Stream as well.
template <class Body>
cudaError_t streamCall(const char *Name, cudaStream_t Handle, Body Run) {
  return runtimeCall(Name, [&](Call &Current) {
    Stream *Target = Current.stream(Handle);
    if (!Target)
      return cudaErrorInvalidResourceHandle;
    const cudaError_t Result = Run(Current, *Target);
    const cudaError_t Sticky = device(Target->Device).StickyError;
    return Sticky == cudaSuccess ? Result : Sticky;
  });
}

/// Stores a call's result where its caller asked for it.
template <class T, class U> cudaError_t give(T *Result, const U &Value) {
  if (!Result)
    return cudaErrorInvalidValue;
  *Result = static_cast<T>(Value);
  return cudaSuccess;
}

} // namespace cuclad::sim

#endif
