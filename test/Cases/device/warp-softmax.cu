// Row softmax with xor, down and broadcast shuffles; spare warps return first.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

constexpr unsigned kFullMask = 0xffffffffu;
constexpr int kColumns = 45;

__device__ double warpMax(double v) {
  for (int mask = 16; mask > 0; mask >>= 1)
    v = fmax(v, __shfl_xor_sync(kFullMask, v, mask));
  return v;
}

__device__ double warpSum(double v) {
  for (int offset = 16; offset > 0; offset >>= 1)
    v += __shfl_down_sync(kFullMask, v, offset);
  return __shfl_sync(kFullMask, v, 0);
}

__global__ void softmax(double *out, const double *in, int n) {
  int row = (blockIdx.x * blockDim.x + threadIdx.x) / warpSize;
  int lane = threadIdx.x % warpSize;
  if (row >= n)
    return;
  const double *x = in + row * kColumns;
  double *y = out + row * kColumns;

  double largest = -INFINITY;
  for (int j = lane; j < kColumns; j += warpSize)
    largest = fmax(largest, x[j]);
  largest = warpMax(largest);

  double sum = 0.0;
  for (int j = lane; j < kColumns; j += warpSize) {
    y[j] = exp(x[j] - largest);
    sum += y[j];
  }
  sum = warpSum(sum);
  for (int j = lane; j < kColumns; j += warpSize)
    y[j] /= sum;
}

int main() {
  const int rows = 6;
  return CHECK_KERNEL(softmax, 2, 128, 0, rows * kColumns, rows * kColumns,
                      rows);
}
