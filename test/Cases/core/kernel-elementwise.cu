// Elementwise arithmetic and common math functions in double.

// RUN: %build %s -o %t
// RUN: %run CUCLAD_SIM_SEED=1 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=2 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=3 %t | FileCheck %s
// CHECK: PASS

#include "check.h"

__global__ void dampedWave(double *out, const double *in, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) {
    double t = in[i];
    double omega = in[n + i];
    double envelope = exp(-0.3 * t) / sqrt(1.0 + omega * omega);
    out[i] = envelope * cos(omega * t) + log(t) * tanh(omega) - t / omega;
  }
}

int main() {
  const int n = 200;
  return CHECK_KERNEL(dampedWave, 4, 64, 0, n, 2 * n, n);
}
