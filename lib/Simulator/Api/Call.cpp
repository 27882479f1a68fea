#include "Api/Call.h"

#include "Api/Process.h"
#include "Machine/Managed.h"

namespace cuclad::sim {

HostThread &hostThread() {
  static thread_local HostThread State;
  return State;
}

std::recursive_mutex &runtimeLock() {
  static auto *Lock = new std::recursive_mutex;
  return *Lock;
}

Call::Call(const char *Name)
    : Lock(runtimeLock()), Name(Name), Device(hostThread().Device) {
  startProcess();
  if (runningOperation())
    fail(concat(Name, " was called from a host function in a stream"),
         {"at " + HostTrace::capture().describe()});
  unlockManagedMemory();
}

Stream *Call::stream(cudaStream_t Handle) {
  HostThread &Self = hostThread();
  if (!Handle)
    Handle = Self.PerThreadDefault ? cudaStreamPerThread : cudaStreamLegacy;
  if (Handle == cudaStreamPerThread && !Self.Streams[Device])
    Self.Streams[Device] = &createStream(StreamKind::PerThread, Device, 0);

  Stream *Target = Self.Streams[Device];
  if (Handle != cudaStreamPerThread)
    Target = Handle == cudaStreamLegacy ? &legacyStream(Device)
                                        : findStream(toId(Handle));
  if (Target)
    traceStream(*Target);
  return Target;
}

void Call::traceStream(const Stream &Target) { trace("stream", Target.Name); }

cudaError_t Call::badAddress(const void *Address, size_t Bytes) const {
  if (!options().Check || !Address)
    return cudaErrorInvalidValue;
  const Allocation *Buffer = findAllocation(Address);
  const bool Freed = Buffer && Buffer->Released;
  fail(concat(Freed ? "use of freed memory" : "bad address", " in ", Name),
       {concat(Bytes ? concat("for ", Bytes, " bytes ") : "", "at ",
               HostTrace::capture().describe()),
        describeAddress(Address)});
}

Allocation *Call::allocate(MemoryKind Kind, int Owner, size_t Bytes) {
  static uint64_t Attempts = 0;
  if (++Attempts == options().FailingAllocation)
    return nullptr;
  return sim::allocate(Kind, Owner, Bytes);
}

cudaError_t Call::finish(cudaError_t Result) {
  if (Result != cudaSuccess)
    trace("error", cudaGetErrorName(Result));
  if (Result != cudaSuccess && Result != cudaErrorNotReady)
    hostThread().LastError = Result;
  if (options().Trace)
    printLine(concat(Name, " device=", Device, Details));
  lockManagedMemory();
  return Result;
}

} // namespace cuclad::sim
