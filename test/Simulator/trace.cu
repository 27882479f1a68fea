// The trace, per-thread default streams, and failing allocations.

// REQUIRES: cuda
// RUN: %build-sim --no-plugin -fgpu-default-stream=per-thread %s -o %t
// RUN: %run-sim CUCLAD_SIM_TRACE=1 CUCLAD_SIM_DEVICES=2 CUCLAD_SIM_FAIL_ALLOC=2 %t 2>&1 \
// RUN:   | FileCheck %s --match-full-lines

#include "Inputs/expect.h"

namespace demo {
template <class T>
__global__ void clear(T *cell) { *cell = 0; }
} // namespace demo

int main() {
  int *memory = nullptr, *more = nullptr;
  cudaStream_t stream;
  // CHECK: cuclad-sim: cudaSetDevice device=0 to=1
  OK(cudaSetDevice(1));
  // CHECK-NEXT: cuclad-sim: cudaStreamCreate device=1 stream=1
  OK(cudaStreamCreate(&stream));
  // CHECK-NEXT: cuclad-sim: cudaMallocAsync device=1 stream=1 bytes=8
  OK(cudaMallocAsync(&memory, 8, stream));
  // CHECK-NEXT: cuclad-sim: cudaMalloc device=1 bytes=8 error=cudaErrorMemoryAllocation
  // CHECK-NEXT: cuclad-sim: cudaGetLastError {{.*}}
  FAILS(cudaErrorMemoryAllocation, cudaMalloc(&more, 8));
  // CHECK-NEXT: cuclad-sim: cudaMemsetAsync device=1 stream=default bytes=4
  OK(cudaMemsetAsync(memory, 1, 4, cudaStreamLegacy));
  // CHECK-NEXT: cuclad-sim: cudaLaunchKernel device=1 stream=per-thread kernel=demo::clear<int> grid=2,1,1 block=3,4,1 shared=16
  demo::clear<<<2, dim3(3, 4), 16>>>(memory);
  // CHECK-NEXT: cuclad-sim: cudaMemcpy device=1 stream=per-thread bytes=4
  int value = 1;
  OK(cudaMemcpy(&value, memory, 4, cudaMemcpyDeviceToHost));
  EXPECT(value == 0);
  // CHECK-NEXT: cuclad-sim: cudaFree device=1 bytes=8
  OK(cudaFree(memory));
  // CHECK: PASS
  return finish();
}
