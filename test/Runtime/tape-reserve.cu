// The blocks together need several times the tape's workspace, and take turns.

// REQUIRES: cuda
// RUN: %build %s -o %t
// RUN: %run CUCLAD_TAPE_BYTES=512K CUCLAD_SIM_SEED=3 %t | FileCheck %s
// One block needs more than all of it, and goes on in the spare memory.
// RUN: %run CUCLAD_TAPE_BYTES=32K CUCLAD_SIM_SEED=3 %t | FileCheck %s
// CHECK: PASS

#include "check.h"

// It works in global memory between barriers, so every step is saved.
__global__ void relax(double *out, const double *in, int n) {
  double *own = out + blockIdx.x * blockDim.x;
  for (int t = 0; t < n; ++t) {
    double next = own[(threadIdx.x + 1) % blockDim.x];
    __syncthreads();
    own[threadIdx.x] += 0.002 * sin(next) * in[0];
    __syncthreads();
  }
}

int main() { return CHECK_KERNEL(relax, 16, 32, 0, 16 * 32, 1, 250); }
