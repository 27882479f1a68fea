// A tree reduction in dynamic shared memory, whose result every thread then
// reads.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

__global__ void normalizeRows(double *out, const double *in, int n) {
  extern __shared__ double partial[];
  const double *row = in + blockIdx.x * n;
  unsigned tid = threadIdx.x;

  double sum = 0.0;
  for (int j = tid; j < n; j += blockDim.x)
    sum += row[j] * row[j];
  partial[tid] = sum;
  __syncthreads();

  for (unsigned stride = blockDim.x / 2; stride > 0; stride >>= 1) {
    if (tid < stride)
      partial[tid] += partial[tid + stride];
    __syncthreads();
  }

  double norm = sqrt(partial[0]);
  for (int j = tid; j < n; j += blockDim.x)
    out[blockIdx.x * n + j] = row[j] / norm;
}

int main() {
  const int rows = 3, n = 100, threads = 64;
  return CHECK_KERNEL(normalizeRows, rows, threads, threads * sizeof(double),
                      rows * n, rows * n, n);
}
