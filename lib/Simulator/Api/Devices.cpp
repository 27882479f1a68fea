// Choosing, configuring, awaiting and resetting devices.

#include "Api/Call.h"
#include "Api/Registry.h"

using namespace cuclad::sim;

static size_t *findLimit(Device &Owner, cudaLimit Limit) {
  switch (Limit) {
  case cudaLimitStackSize:
    return &Owner.StackBytes;
  case cudaLimitPrintfFifoSize:
    return &Owner.PrintfBytes;
  case cudaLimitMallocHeapSize:
    return &Owner.HeapBytes;
  default:
    return nullptr;
  }
}

static cudaError_t setPeer(const char *Name, int Peer, bool Enabled) {
  return runtimeCall(Name, [&](Call &Current) {
    Current.trace("peer", Peer);
    if (!isDevice(Peer) || Peer == Current.device())
      return cudaErrorInvalidDevice;
    auto &Peers = device(Current.device()).Peers;
    if (Peers[Peer] == Enabled)
      return Enabled ? cudaErrorPeerAccessAlreadyEnabled
                     : cudaErrorPeerAccessNotEnabled;
    // Kernels that were issued with access keep it.
    if (!Enabled)
      runUntil(workOf(Current.device()));
    Peers[Peer] = Enabled;
    return cudaSuccess;
  });
}

extern "C" {

cudaError_t cudaGetDeviceCount(int *Count) {
  return queryCall(__func__,
                   [&](Call &) { return give(Count, options().Devices); });
}

cudaError_t cudaGetDevice(int *Index) {
  return queryCall(
      __func__, [&](Call &Current) { return give(Index, Current.device()); });
}

cudaError_t cudaSetDevice(int Index) {
  return queryCall(__func__, [&](Call &Current) {
    Current.trace("to", Index);
    return isDevice(Index) ? give(&hostThread().Device, Index)
                           : cudaErrorInvalidDevice;
  });
}

// There is no profiler to tell. Their header is not part of every toolkit.
extern "C" cudaError_t cudaProfilerStart() {
  return runtimeCall(__func__, [](Call &) { return cudaSuccess; });
}

extern "C" cudaError_t cudaProfilerStop() {
  return runtimeCall(__func__, [](Call &) { return cudaSuccess; });
}

cudaError_t cudaDeviceSynchronize() {
  return runtimeCall(__func__, [](Call &Current) {
    waitFor(workOf(Current.device()));
    return cudaSuccess;
  });
}

cudaError_t cudaDeviceReset() {
  return queryCall(__func__, [](Call &Current) {
    const int Index = Current.device();
    waitFor(workOf(Index));
    // Other devices may have copies pending from the memory that goes.
    runUntil(allWork());
    // Pools belong to the device, and not to its context.
    for (Allocation *Buffer : liveAllocations())
      if (Buffer->Device == Index && Buffer->Kind != MemoryKind::Literal &&
          Buffer->Kind != MemoryKind::Pooled &&
          Buffer->Kind != MemoryKind::Reserved)
        deallocate(*Buffer);
    reuseAddresses();
    destroyStreams(Index);
    unloadPrograms(Index);
    const size_t InPools = device(Index).UsedBytes;
    device(Index) = Device();
    device(Index).UsedBytes = InPools;
    hostThread().LastError = cudaSuccess;
    return cudaSuccess;
  });
}

cudaError_t cudaSetDeviceFlags(unsigned Flags) {
  return runtimeCall(__func__, [&](Call &Current) {
    return Flags & ~cudaDeviceMask
               ? cudaErrorInvalidValue
               : give(&device(Current.device()).Flags, Flags);
  });
}

cudaError_t cudaGetDeviceFlags(unsigned *Flags) {
  return runtimeCall(__func__, [&](Call &Current) {
    return give(Flags, device(Current.device()).Flags | cudaDeviceMapHost);
  });
}

cudaError_t cudaDeviceSetLimit(cudaLimit Limit, size_t Value) {
  return runtimeCall(__func__, [&](Call &Current) {
    size_t *Setting = findLimit(device(Current.device()), Limit);
    if (Limit == cudaLimitStackSize && Value > limits::LocalBytes)
      return cudaErrorInvalidValue;
    return Setting ? give(Setting, Value) : cudaErrorUnsupportedLimit;
  });
}

cudaError_t cudaDeviceGetLimit(size_t *Value, cudaLimit Limit) {
  return runtimeCall(__func__, [&](Call &Current) {
    const size_t *Setting = findLimit(device(Current.device()), Limit);
    return Setting ? give(Value, *Setting) : cudaErrorUnsupportedLimit;
  });
}

cudaError_t cudaDeviceSetCacheConfig(cudaFuncCache /*Hint*/) {
  return runtimeCall(__func__, [](Call &) { return cudaSuccess; });
}

cudaError_t cudaDeviceCanAccessPeer(int *Can, int Index, int Peer) {
  return queryCall(__func__, [&](Call &) {
    return isDevice(Index) && isDevice(Peer) ? give(Can, Index != Peer)
                                             : cudaErrorInvalidDevice;
  });
}

cudaError_t cudaDeviceEnablePeerAccess(int Peer, unsigned /*Flags*/) {
  return setPeer(__func__, Peer, true);
}

cudaError_t cudaDeviceDisablePeerAccess(int Peer) {
  return setPeer(__func__, Peer, false);
}

cudaError_t cudaRuntimeGetVersion(int *Version) {
  return queryCall(__func__,
                   [&](Call &) { return give(Version, CUDART_VERSION); });
}

cudaError_t cudaDriverGetVersion(int *Version) {
  return queryCall(__func__,
                   [&](Call &) { return give(Version, CUDART_VERSION); });
}

} // extern "C"
