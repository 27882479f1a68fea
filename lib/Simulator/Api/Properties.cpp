// What a device says about itself.

#include "Api/Call.h"

#include <cstring>
#include <map>

using namespace cuclad::sim;

static cudaDeviceProp propertiesOf(int Index) {
  cudaDeviceProp P = {};
  std::strncpy(P.name, "cuclad simulator", sizeof(P.name) - 1);
  P.major = limits::Major;
  P.minor = limits::Minor;
  P.pciBusID = Index;
  P.totalGlobalMem = options().MemoryBytes;
  P.totalConstMem = limits::ConstantBytes;
  P.sharedMemPerBlock = limits::SharedPerBlock;
  P.sharedMemPerBlockOptin = limits::SharedPerBlockOptIn;
  P.sharedMemPerMultiprocessor = limits::SharedPerMultiprocessor;
  P.reservedSharedMemPerBlock = limits::ReservedShared;
  P.regsPerBlock = P.regsPerMultiprocessor = limits::Registers;
  P.warpSize = limits::WarpSize;
  P.multiProcessorCount = limits::Multiprocessors;
  P.maxThreadsPerBlock = limits::ThreadsPerBlock;
  P.maxThreadsPerMultiProcessor = limits::ThreadsPerMultiprocessor;
  P.maxBlocksPerMultiProcessor = limits::BlocksPerMultiprocessor;
  for (size_t Axis = 0; Axis < limits::BlockSize.size(); ++Axis) {
    P.maxThreadsDim[Axis] = limits::BlockSize[Axis];
    P.maxGridSize[Axis] = limits::GridSize[Axis];
  }
  P.memPitch = INT32_MAX;
  P.textureAlignment = limits::PitchAlignment;
  P.l2CacheSize = 4 * limits::KiB * limits::KiB;
  P.memoryBusWidth = 64;
  P.asyncEngineCount = P.concurrentKernels = P.cooperativeLaunch = 1;
  P.unifiedAddressing = P.canMapHostMemory = P.hostRegisterSupported = 1;
  P.canUseHostPointerForRegisteredMem = P.streamPrioritiesSupported = 1;
  P.managedMemory = P.memoryPoolsSupported = 1;
  P.concurrentManagedAccess = options().ConcurrentManagedAccess;
  return P;
}

/// The other attributes are features that the simulator lacks.
static size_t attributeOf(const cudaDeviceProp &P, cudaDeviceAttr Attribute) {
  // clock64() counts nanoseconds.
  constexpr size_t ClockKilohertz = 1000000;
  const std::map<cudaDeviceAttr, size_t> Values = {
      {cudaDevAttrComputeCapabilityMajor, P.major},
      {cudaDevAttrComputeCapabilityMinor, P.minor},
      {cudaDevAttrPciBusId, P.pciBusID},
      {cudaDevAttrTotalConstantMemory, P.totalConstMem},
      {cudaDevAttrMaxSharedMemoryPerBlock, P.sharedMemPerBlock},
      {cudaDevAttrMaxSharedMemoryPerBlockOptin, P.sharedMemPerBlockOptin},
      {cudaDevAttrMaxSharedMemoryPerMultiprocessor,
       P.sharedMemPerMultiprocessor},
      {cudaDevAttrReservedSharedMemoryPerBlock, P.reservedSharedMemPerBlock},
      {cudaDevAttrMaxRegistersPerBlock, P.regsPerBlock},
      {cudaDevAttrMaxRegistersPerMultiprocessor, P.regsPerMultiprocessor},
      {cudaDevAttrWarpSize, P.warpSize},
      {cudaDevAttrMultiProcessorCount, P.multiProcessorCount},
      {cudaDevAttrMaxThreadsPerBlock, P.maxThreadsPerBlock},
      {cudaDevAttrMaxThreadsPerMultiProcessor, P.maxThreadsPerMultiProcessor},
      {cudaDevAttrMaxBlocksPerMultiprocessor, P.maxBlocksPerMultiProcessor},
      {cudaDevAttrMaxBlockDimX, P.maxThreadsDim[0]},
      {cudaDevAttrMaxBlockDimY, P.maxThreadsDim[1]},
      {cudaDevAttrMaxBlockDimZ, P.maxThreadsDim[2]},
      {cudaDevAttrMaxGridDimX, P.maxGridSize[0]},
      {cudaDevAttrMaxGridDimY, P.maxGridSize[1]},
      {cudaDevAttrMaxGridDimZ, P.maxGridSize[2]},
      {cudaDevAttrMaxPitch, P.memPitch},
      {cudaDevAttrTextureAlignment, P.textureAlignment},
      {cudaDevAttrL2CacheSize, P.l2CacheSize},
      {cudaDevAttrGlobalMemoryBusWidth, P.memoryBusWidth},
      {cudaDevAttrClockRate, ClockKilohertz},
      {cudaDevAttrMemoryClockRate, ClockKilohertz},
      {cudaDevAttrAsyncEngineCount, P.asyncEngineCount},
      {cudaDevAttrGpuOverlap, P.asyncEngineCount},
      {cudaDevAttrConcurrentKernels, P.concurrentKernels},
      {cudaDevAttrCooperativeLaunch, P.cooperativeLaunch},
      {cudaDevAttrUnifiedAddressing, P.unifiedAddressing},
      {cudaDevAttrCanMapHostMemory, P.canMapHostMemory},
      {cudaDevAttrHostRegisterSupported, P.hostRegisterSupported},
      {cudaDevAttrCanUseHostPointerForRegisteredMem,
       P.canUseHostPointerForRegisteredMem},
      {cudaDevAttrStreamPrioritiesSupported, P.streamPrioritiesSupported},
      {cudaDevAttrManagedMemory, P.managedMemory},
      {cudaDevAttrConcurrentManagedAccess, P.concurrentManagedAccess},
      {cudaDevAttrMemoryPoolsSupported, P.memoryPoolsSupported}};
  auto Found = Values.find(Attribute);
  return Found == Values.end() ? 0 : Found->second;
}

extern "C" {

cudaError_t cudaGetDeviceProperties(cudaDeviceProp *Result, int Index) {
  return queryCall("cudaGetDeviceProperties", [&](Call &) {
    return isDevice(Index) ? give(Result, propertiesOf(Index))
                           : cudaErrorInvalidDevice;
  });
}

cudaError_t cudaDeviceGetAttribute(int *Result, cudaDeviceAttr Attribute,
                                   int Index) {
  return queryCall(__func__, [&](Call &) {
    if (!isDevice(Index))
      return cudaErrorInvalidDevice;
    return Attribute <= 0 || Attribute >= cudaDevAttrMax
               ? cudaErrorInvalidValue
               : give(Result, attributeOf(propertiesOf(Index), Attribute));
  });
}

} // extern "C"
