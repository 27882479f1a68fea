// Gaussian elimination with partial pivoting on local arrays with run-time
// indices.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

constexpr int kSize = 4;

__global__ void solveSystems(double *out, const double *in, int n) {
  int system = blockIdx.x * blockDim.x + threadIdx.x;
  if (system >= n)
    return;

  double a[kSize][kSize + 1];
  for (int r = 0; r < kSize; ++r) {
    for (int c = 0; c <= kSize; ++c)
      a[r][c] = in[(system * kSize + r) * (kSize + 1) + c];
    a[r][(r + system) % kSize] += 3.0;
  }

  for (int k = 0; k < kSize; ++k) {
    int pivot = k;
    for (int r = k + 1; r < kSize; ++r)
      if (fabs(a[r][k]) > fabs(a[pivot][k]))
        pivot = r;
    for (int c = k; c <= kSize; ++c) {
      double held = a[k][c];
      a[k][c] = a[pivot][c];
      a[pivot][c] = held;
    }
    for (int r = k + 1; r < kSize; ++r) {
      double factor = a[r][k] / a[k][k];
      for (int c = k; c <= kSize; ++c)
        a[r][c] -= factor * a[k][c];
    }
  }

  double *x = out + system * kSize;
  for (int r = kSize - 1; r >= 0; --r) {
    double sum = a[r][kSize];
    for (int c = r + 1; c < kSize; ++c)
      sum -= a[r][c] * x[c];
    x[r] = sum / a[r][r];
  }
}

int main() {
  const int n = 40;
  return CHECK_KERNEL(solveSystems, 2, 32, 0, n * kSize,
                      n * kSize * (kSize + 1), n);
}
