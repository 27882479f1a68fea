// A grid-stride loop, with two coefficients that every thread reads.

// RUN: %build %s -o %t
// RUN: %run CUCLAD_SIM_SEED=1 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=2 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=3 %t | FileCheck %s
// CHECK: PASS

#include "check.h"

__global__ void saturate(double *out, const double *in, int n) {
  const double gain = in[n];
  const double knee = in[n + 1];
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n;
       i += gridDim.x * blockDim.x) {
    double x = gain * in[i];
    out[i] = x / (knee + x * x);
  }
}

int main() {
  const int n = 450;
  return CHECK_KERNEL(saturate, 2, 64, 0, n, n + 2, n);
}
