// A vector is divided by its length or by a floor, whichever is greater. At the zero vector that is smooth.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

__global__ void directions(double *out, const double *in, int n) {
  int i = threadIdx.x;
  if (i >= n)
    return;
  double x = in[2 * i] - in[0], y = in[2 * i + 1] - in[1];
  double length = fmax(sqrt(x * x + y * y), 1e-2);
  out[2 * i] = x / length;
  out[2 * i + 1] = y / length;
}

int main() { return CHECK_KERNEL(directions, 1, 32, 0, 16, 16, 8); }
