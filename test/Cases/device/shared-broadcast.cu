// One thread publishes a shared scalar; every thread stores the same value to a
// second one.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

__global__ void broadcast(double *out, const double *in, int n) {
  __shared__ double chosen, common;
  if (threadIdx.x == 5)
    chosen = in[threadIdx.x] * in[n - 1];
  common = in[1] * in[2];
  __syncthreads();
  out[threadIdx.x] = chosen * in[threadIdx.x] + common;
}

int main() { return CHECK_KERNEL(broadcast, 1, 128, 0, 128, 128, 128); }
