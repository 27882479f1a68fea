// The derivative flows through a __device__ array that nobody requested.

// RUN: %build %s -o %t
// RUN: %run CUCLAD_SIM_SEED=1 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=2 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=3 %t | FileCheck %s
// CHECK: PASS

#include "check.h"

__device__ double scratch[64];

__global__ void staged(double *out, const double *in, int n) {
  scratch[threadIdx.x] = in[threadIdx.x] * in[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = in[threadIdx.x] * scratch[n - 1 - threadIdx.x];
}

int main() { return CHECK_KERNEL(staged, 1, 64, 0, 64, 64, 64); }
