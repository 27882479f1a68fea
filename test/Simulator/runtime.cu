// The runtime's limits, error codes, memory and devices.

// REQUIRES: cuda
// RUN: %build-sim --no-plugin %s -o %t
// RUN: %run-sim CUCLAD_SIM_DEVICES=2 CUCLAD_SIM_MEMORY_MB=64 %t | FileCheck %s
// RUN: env CUCLAD_SIM_DEVICES=2 CUCLAD_SIM_MEMORY_MB=64 %t | FileCheck %s
// CHECK: PASS

#include "Inputs/expect.h"

#include <cuda.h>

__device__ int counter = 10;
__global__ void count() { ++counter; }
__global__ void increment(int *cell) { ++*cell; }
__global__ void __launch_bounds__(128) bounded() {}

__global__ void useShared() {
  __shared__ char fixed[1024];
  extern __shared__ char dynamic[];
  dynamic[threadIdx.x] = fixed[threadIdx.x] = 1;
}

void launches() {
  for (dim3 block : {dim3(1025), dim3(32, 33), dim3(1, 1, 65), dim3(0)}) {
    count<<<1, block>>>();
    EXPECT(cudaPeekAtLastError() == cudaErrorInvalidConfiguration);
    EXPECT(cudaGetLastError() == cudaErrorInvalidConfiguration);
  }
  FAILS(cudaErrorInvalidConfiguration, cudaLaunchKernel(count, dim3(1, 65536), 1, nullptr));
  FAILS(cudaErrorInvalidValue, cudaLaunchKernel(bounded, 1, 129, nullptr));
  FAILS(cudaErrorInvalidDeviceFunction, cudaLaunchKernel(launches, 1, 1, nullptr));
  FAILS(cudaErrorCooperativeLaunchTooLarge, cudaLaunchCooperativeKernel(bounded, 9999, 32, nullptr));

  const auto optIn = cudaFuncAttributeMaxDynamicSharedMemorySize;
  OK(cudaLaunchKernel(useShared, 1, 32, nullptr, 47 * 1024));
  FAILS(cudaErrorInvalidValue, cudaLaunchKernel(useShared, 1, 32, nullptr, 47 * 1024 + 1));
  FAILS(cudaErrorInvalidValue, cudaFuncSetAttribute(useShared, optIn, 163 * 1024));
  OK(cudaFuncSetAttribute(useShared, optIn, 100 * 1024));
  OK(cudaLaunchKernel(useShared, 1, 32, nullptr, 100 * 1024));

  cudaFuncAttributes attributes;
  OK(cudaFuncGetAttributes(&attributes, useShared));
  EXPECT(attributes.sharedSizeBytes == 1024 && attributes.maxDynamicSharedSizeBytes == 100 * 1024);
  int byThreads = 0, byShared = 0;
  OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&byThreads, useShared, 256, 0));
  OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&byShared, useShared, 256, 60 * 1024));
  EXPECT(byThreads == 8 && byShared == 2);
}

cudaMemoryType typeOf(const void *pointer) {
  cudaPointerAttributes attributes;
  OK(cudaPointerGetAttributes(&attributes, pointer));
  return attributes.type;
}

void allocations() {
  size_t before, after, total;
  char *device, *more;
  OK(cudaMemGetInfo(&before, &total));
  OK(cudaMalloc(&device, 40 << 20));
  OK(cudaMemGetInfo(&after, &total));
  EXPECT(total == 64 << 20 && before - after == 40 << 20);
  FAILS(cudaErrorMemoryAllocation, cudaMalloc(&more, 40 << 20));
  FAILS(cudaErrorMemoryAllocation, cudaMallocHost(&more, size_t(-1)));

  void *entry = nullptr;
  OK(cudaGetDriverEntryPointByVersion("cuMemGetAddressRange", &entry, 12000, cudaEnableDefault));
  auto range = reinterpret_cast<decltype(&cuMemGetAddressRange)>(entry);
  CUdeviceptr base = 0;
  EXPECT(range(&base, &total, CUdeviceptr(device + 5)) == CUDA_SUCCESS);
  EXPECT(base == CUdeviceptr(device) && total == 40 << 20);
  EXPECT(range(&base, &total, CUdeviceptr(&base)) == CUDA_ERROR_NOT_FOUND);

  int *managed, *pinned, plain[2] = {};
  OK(cudaMallocManaged(&managed, sizeof(int)));
  OK(cudaHostAlloc(&pinned, sizeof(int), cudaHostAllocMapped));
  EXPECT(typeOf(device + 9) == cudaMemoryTypeDevice && typeOf(managed) == cudaMemoryTypeManaged);
  EXPECT(typeOf(pinned) == cudaMemoryTypeHost && typeOf(plain) == cudaMemoryTypeUnregistered);
  OK(cudaHostRegister(plain, sizeof(plain), 0));
  FAILS(cudaErrorHostMemoryAlreadyRegistered, cudaHostRegister(plain + 1, sizeof(int), 0));
  *managed = *pinned = 0;
  for (int *cell : {managed, pinned, plain + 1})
    increment<<<1, 1>>>(cell);
  OK(cudaDeviceSynchronize());
  EXPECT(*managed == 1 && *pinned == 1 && plain[1] == 1);
  OK(cudaHostUnregister(plain));
  OK(cudaFreeHost(pinned));
  OK(cudaFree(managed));
  OK(cudaFree(device));
}

void pools() {
  cudaMemPoolProps properties = {};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location = {cudaMemLocationTypeDevice, 0};
  cudaMemPool_t pool;
  OK(cudaMemPoolCreate(&pool, &properties));
  uint64_t bytes = UINT64_MAX;
  OK(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &bytes));
  // Each free makes room for the next allocation, with no wait.
  for (int i = 0; i < 3; ++i) {
    int *memory;
    OK(cudaMallocFromPoolAsync(&memory, 40 << 20, pool, nullptr));
    OK(cudaFreeAsync(memory, nullptr));
  }
  OK(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemHigh, &bytes));
  EXPECT(bytes == 40 << 20);
  OK(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &bytes));
  EXPECT(bytes == 0);
  OK(cudaMemPoolDestroy(pool));
  FAILS(cudaErrorInvalidValue, cudaMemPoolTrimTo(pool, 0));
}

void shapes() {
  cudaPitchedPtr volume;
  OK(cudaMalloc3D(&volume, make_cudaExtent(4, 3, 2)));
  OK(cudaMemset3D(volume, '.', make_cudaExtent(4, 3, 2)));
  char *slice = static_cast<char *>(volume.ptr) + 3 * volume.pitch;
  OK(cudaMemset2D(slice + 1, volume.pitch, '#', 2, 3));
  OK(cudaMemcpy2D(slice + volume.pitch, volume.pitch, "ab-cd-", 3, 2, 2, cudaMemcpyDefault));
  FAILS(cudaErrorInvalidPitchValue, cudaMemcpy2D(slice, 1, "ab", 2, 2, 1, cudaMemcpyDefault));

  char text[13] = {};
  cudaMemcpy3DParms copy = {};
  copy.srcPtr = volume;
  copy.srcPos = make_cudaPos(1, 1, 0);
  copy.dstPtr = make_cudaPitchedPtr(text, 3, 3, 2);
  copy.extent = make_cudaExtent(3, 2, 2);
  copy.kind = cudaMemcpyDeviceToHost;
  OK(cudaMemcpy3D(&copy));
  EXPECT(std::strcmp(text, "......b#.d#.") == 0);
  OK(cudaFree(volume.ptr));
}

void handles() {
  cudaStream_t stream;
  cudaEvent_t start, end;
  float time = -1;
  OK(cudaStreamCreate(&stream));
  OK(cudaEventCreate(&start));
  OK(cudaEventCreate(&end));
  FAILS(cudaErrorInvalidResourceHandle, cudaEventElapsedTime(&time, start, end));
  OK(cudaEventRecord(start, stream));
  OK(cudaEventRecord(end, stream));
  EXPECT(cudaEventElapsedTime(&time, start, end) == cudaErrorNotReady);
  OK(cudaEventSynchronize(end));
  OK(cudaEventElapsedTime(&time, start, end));
  EXPECT(time >= 0);

  OK(cudaSetDevice(1));
#if CUDART_VERSION >= 12080
  int owner = -1;
  OK(cudaStreamGetDevice(stream, &owner));
  EXPECT(owner == 0);
#endif
  FAILS(cudaErrorInvalidResourceHandle, cudaLaunchKernel(count, 1, 1, nullptr, 0, stream));
  FAILS(cudaErrorInvalidResourceHandle, cudaEventRecord(start));
  OK(cudaSetDevice(0));
  OK(cudaStreamDestroy(stream));
  FAILS(cudaErrorInvalidResourceHandle, cudaStreamSynchronize(stream));
}

void devices() {
  int number = 0;
  cudaDeviceProp properties;
  OK(cudaGetDeviceProperties(&properties, 1));
  OK(cudaDeviceGetAttribute(&number, cudaDevAttrMultiProcessorCount, 1));
  EXPECT(number == 4 && properties.multiProcessorCount == 4);
  FAILS(cudaErrorInvalidDevice, cudaSetDevice(2));
  FAILS(cudaErrorInvalidSymbol, cudaMemcpyToSymbol(number, &number, sizeof(int)));

  // Each device has its own variables.
  Buffer<int> home(1);
  count<<<1, 1>>>();
  OK(cudaMemcpyFromSymbol(&number, counter, sizeof(int)));
  EXPECT(number == 11);
  OK(cudaSetDevice(1));
  OK(cudaMemcpyFromSymbol(&number, counter, sizeof(int)));
  EXPECT(number == 10);

  OK(cudaDeviceEnablePeerAccess(0, 0));
  FAILS(cudaErrorPeerAccessAlreadyEnabled, cudaDeviceEnablePeerAccess(0, 0));
  Buffer<int> away(1);
  increment<<<1, 1>>>(home);
  OK(cudaMemcpyPeer(away, 1, home, 0, sizeof(int)));
  EXPECT(away.read()[0] == 1);
}

int main() {
  launches();
  allocations();
  pools();
  shapes();
  handles();
  devices();
  return finish();
}
