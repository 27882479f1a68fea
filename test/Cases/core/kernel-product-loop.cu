// A for loop with a run-time trip count and a product recurrence.

// RUN: %build %s -o %t
// RUN: %run CUCLAD_SIM_SEED=1 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=2 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=3 %t | FileCheck %s
// CHECK: PASS

#include "check.h"

// Front-to-back compositing of n samples along each ray.
__global__ void composite(double *out, const double *in, int n) {
  int ray = blockIdx.x * blockDim.x + threadIdx.x;
  double transmittance = 1.0, colour = 0.0;
  for (int k = 0; k < n; ++k) {
    int sample = 2 * (ray * n + k);
    double alpha = 0.2 * in[sample];
    colour += transmittance * alpha * in[sample + 1];
    transmittance *= 1.0 - alpha;
  }
  out[ray] = colour + 0.3 * transmittance;
}

int main() {
  const int rays = 64, samples = 9;
  return CHECK_KERNEL(composite, 2, 32, 0, rays, 2 * rays * samples, samples);
}
