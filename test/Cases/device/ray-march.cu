// 65,536 rays blend a varying number of samples: far more state than the device
// heap holds.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

__global__ void march(double *out, const double *in, int n) {
  int ray = blockIdx.x * blockDim.x + threadIdx.x;
  double light = 1, colour = 0;
  for (int sample = 0; sample < 30 + ray % 50; ++sample) {
    int cell = (ray * 7 + sample * 13) % n;
    double absorbed = 1 - exp(-0.05 * in[cell]);
    colour += light * absorbed * in[n + cell];
    light *= 1 - absorbed;
  }
  atomicAdd(&out[ray % 64], colour / 1024);
}

int main() { return CHECK_KERNEL(march, 256, 256, 0, 64, 200, 100); }
