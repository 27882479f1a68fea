// Volatile memory takes the same ways to its adjoint as any other.

// REQUIRES: cuda
// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

// Every lane reads the total, so its adjoint is a sum over the warp.
__global__ void normalize(double *out, const double *in, int n) {
  __shared__ double cells[32];
  volatile double *partial = cells;
  const volatile double *source = in;
  const int i = threadIdx.x;
  partial[i] = source[i] * source[i];
  __syncwarp();
  for (int step = n / 2; step > 0; step /= 2) {
    if (i < step)
      partial[i] = partial[i] + partial[i + step];
    __syncwarp();
  }
  out[i] = source[i] * source[0] / partial[0];
}

int main() { return CHECK_KERNEL(normalize, 1, 32, 0, 32, 32, 32); }
