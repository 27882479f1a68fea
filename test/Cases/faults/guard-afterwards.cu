// A pair sum takes the distance first and then skips the pair of a point with itself. The skipped
// square root is not used, so it must not put a NaN into the gradient.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

__global__ void potential(double *out, const double *in, int n) {
  int i = threadIdx.x;
  if (i >= n)
    return;
  double sum = 0;
  for (int j = 0; j < n; ++j) {
    double dx = in[2 * i] - in[2 * j], dy = in[2 * i + 1] - in[2 * j + 1];
    double distance = sqrt(dx * dx + dy * dy);
    if (distance < 1e-9)
      continue;
    sum += 1 / (distance + 0.5);
  }
  out[i] = sum;
}

int main() { return CHECK_KERNEL(potential, 1, 32, 0, 12, 24, 12); }
