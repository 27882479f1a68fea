// Lanes past the end return, and the rest scan with __shfl_up_sync under a
// partial mask.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

__global__ void runningRms(double *out, const double *in, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  int lane = threadIdx.x & 31;
  unsigned active = __ballot_sync(0xffffffffu, i < n);
  if (i >= n)
    return;

  double energy = in[i] * in[i];
  for (int delta = 1; delta < 32; delta <<= 1) {
    double below = __shfl_up_sync(active, energy, delta);
    if (lane >= delta)
      energy += below;
  }
  out[i] = sqrt(energy / (lane + 1));
}

int main() {
  const int n = 83;
  return CHECK_KERNEL(runningRms, 2, 64, 0, n, n, n);
}
