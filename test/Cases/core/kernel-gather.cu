// Reads through computed indices that collide: a hashed slot, and i / 2.

// RUN: %build %s -o %t
// RUN: %run CUCLAD_SIM_SEED=1 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=2 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=3 %t | FileCheck %s
// CHECK: PASS

#include "check.h"

constexpr int kSlots = 17;

__global__ void hashedFeature(double *out, const double *in, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) {
    unsigned slot = (i * 2654435761u >> 8) % kSlots;
    double weight = in[kSlots + i / 2];
    out[i] = weight * sin(in[slot] * weight);
  }
}

int main() {
  const int n = 180;
  return CHECK_KERNEL(hashedFeature, 3, 64, 0, n, kSlots + n / 2, n);
}
