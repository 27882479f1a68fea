// In-place updates: the old contents of out are inputs, and each update
// overwrites one.

// RUN: %build %s -o %t
// RUN: %run CUCLAD_SIM_SEED=1 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=2 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=3 %t | FileCheck %s
// CHECK: PASS

#include "check.h"

__global__ void logisticGrowth(double *out, const double *in, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) {
    out[i] *= exp(0.2 * in[i]);
    out[i] -= 0.1 * out[i] * out[i];
    out[i] /= 1.0 + in[i];
  }
}

int main() {
  const int n = 120;
  return CHECK_KERNEL(logisticGrowth, 2, 64, 0, n, n, n);
}
