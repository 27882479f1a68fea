// Speed with a floor. Cells at rest sit well inside the floor, where the result is flat.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

__global__ void kernel(double *out, const double *in, int n) {
  int i = threadIdx.x;
  double wet = i % 2, u = wet * in[i], v = wet * in[(i + 1) % n];
  out[i] = in[i] / fmax(sqrt(u * u + v * v), 0.1);
}

int main() { return CHECK_KERNEL(kernel, 1, 16, 0, 16, 16, 16); }
