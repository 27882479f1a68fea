// 20,000 steps that update global memory in place, in one small block.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

__global__ void kernel(double *out, const double *in, int n) {
  int i = threadIdx.x;
  out[i] = in[i];
  for (int t = 0; t < n; ++t)
    out[i] += 1e-5 * out[i] * (1 - out[i]);
}

int main() { return CHECK_KERNEL(kernel, 1, 64, 0, 64, 64, 20000); }
