// Blocks publish partial sums, and whichever finishes last combines them.

// RUN: %build %s -o %t
// RUN: %run CUCLAD_SIM_SEED=1 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=2 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=3 %t | FileCheck %s
// CHECK: PASS

#include "check.h"

__device__ unsigned finished = 0;

__global__ void total(double *out, const double *in, int n) {
  volatile double *partial = out + 1;
  partial[blockIdx.x] = in[blockIdx.x] * in[blockIdx.x];
  __threadfence();
  if (atomicInc(&finished, n - 1) != n - 1)
    return;
  double sum = 0;
  for (int b = 0; b < n; ++b)
    sum += partial[b];
  out[0] = sum * sum;
}

int main() { return CHECK_KERNEL(total, 40, 1, 0, 41, 40, 40); }
