// 2000 steps of state per thread, driven by an integer generator passed by
// pointer.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

__device__ double nextUniform(unsigned *state) {
  *state = *state * 1664525u + 1013904223u;
  return (*state >> 8) * (1.0 / 16777216.0);
}

__global__ void noisyPendulum(double *out, const double *in, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned state = 12345u + 7919u * i;
  double angle = in[3 * i], stiffness = in[3 * i + 1], noise = in[3 * i + 2];
  double velocity = 0.0;
  const double dt = 0.002;

  for (int step = 0; step < n; ++step) {
    double kick = noise * (nextUniform(&state) - 0.5);
    velocity +=
        sqrt(dt) * kick - dt * (stiffness * sin(angle) + 0.1 * velocity);
    angle += dt * velocity;
  }
  out[i] = angle;
}

int main() {
  const int threads = 64;
  return CHECK_KERNEL(noisyPendulum, 2, 32, 0, threads, 3 * threads, 2000);
}
