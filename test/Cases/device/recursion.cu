// Bounded recursion with two calls per level and a depth that differs between
// threads.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

__device__ double bezier(const double *control, int degree, double t) {
  if (degree == 0)
    return control[0];
  return (1.0 - t) * bezier(control, degree - 1, t) +
         t * bezier(control + 1, degree - 1, t);
}

__global__ void sampleCurves(double *out, const double *in, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n)
    return;
  const double *control = in + n;
  out[i] = bezier(control, 1 + i % 4, in[i] - 0.5);
}

int main() {
  const int n = 60;
  return CHECK_KERNEL(sampleCurves, 2, 32, 0, n, n + 5, n);
}
