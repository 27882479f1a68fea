// Pair potential that takes the distance first and skips the particle itself afterwards.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

__global__ void kernel(double *out, const double *in, int n) {
  int i = threadIdx.x;
  double energy = 0;
  for (int j = 0; j < n; ++j) {
    double dx = (in[j] + 2 * j) - (in[i] + 2 * i), r = sqrt(dx * dx);
    if (j != i)
      energy += 1 / r;
  }
  out[i] = energy;
}

int main() { return CHECK_KERNEL(kernel, 1, 16, 0, 16, 16, 16); }
