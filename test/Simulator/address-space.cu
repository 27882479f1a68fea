// The simulator starts in a process that may have little address space.

// REQUIRES: cuda
// UNSUPPORTED: sanitized
// RUN: %build-sim --no-plugin %s -o %t
// RUN: sh -c 'ulimit -v 2000000 && %t' | FileCheck %s
// RUN: %run-sim sh -c 'ulimit -v 2000000 && %t' | FileCheck %s
// CHECK: PASS

#include "Inputs/expect.h"

__global__ void mark(int *cells) { cells[threadIdx.x] = int(threadIdx.x); }

int main() {
  // Together these are more than the simulator may reserve, so addresses must recur.
  for (int trip = 0; trip < 20; ++trip) {
    int *cells = nullptr, last = 0;
    OK(cudaMalloc(&cells, 16 << 20));
    mark<<<1, 64>>>(cells);
    OK(cudaMemcpy(&last, cells + 63, sizeof(last), cudaMemcpyDeviceToHost));
    EXPECT(last == 63);
    OK(cudaFree(cells));
  }
  void *huge = nullptr;
  FAILS(cudaErrorMemoryAllocation, cudaMalloc(&huge, size_t(3) << 30));
  std::puts("PASS");
}
