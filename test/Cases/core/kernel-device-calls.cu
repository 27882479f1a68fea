// __device__ helpers that take values, references and pointers.

// RUN: %build %s -o %t
// RUN: %run CUCLAD_SIM_SEED=1 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=2 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=3 %t | FileCheck %s
// CHECK: PASS

#include "check.h"

__device__ double square(double x) { return x * x; }

__device__ void rotate(double &x, double &y, double angle) {
  double c = cos(angle), s = sin(angle);
  double rotatedX = c * x - s * y;
  y = s * x + c * y;
  x = rotatedX;
}

__device__ double length(const double *point) {
  return sqrt(square(point[0]) + square(point[1]));
}

__device__ void store(double *point, double x, double y) {
  point[0] = x;
  point[1] = y;
}

__global__ void swirl(double *out, const double *in, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) {
    double x = in[2 * i], y = in[2 * i + 1];
    rotate(x, y, length(&in[2 * i]));
    store(out + 2 * i, x, square(y));
  }
}

int main() {
  const int n = 90;
  return CHECK_KERNEL(swirl, 2, 64, 0, 2 * n, 2 * n, n);
}
