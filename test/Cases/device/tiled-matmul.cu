// Static shared tiles that a loop refills between barriers.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

constexpr int kTile = 8;

__global__ void matmul(float *out, const float *in, int n) {
  __shared__ float tileA[kTile][kTile];
  __shared__ float tileB[kTile][kTile];
  const float *a = in;
  const float *b = in + n * n;
  int tx = threadIdx.x, ty = threadIdx.y;
  int row = blockIdx.y * kTile + ty, col = blockIdx.x * kTile + tx;

  float sum = 0.0f;
  for (int base = 0; base < n; base += kTile) {
    tileA[ty][tx] = row < n && base + tx < n ? a[row * n + base + tx] : 0.0f;
    tileB[ty][tx] = col < n && base + ty < n ? b[(base + ty) * n + col] : 0.0f;
    __syncthreads();
#pragma unroll
    for (int k = 0; k < kTile; ++k)
      sum += tileA[ty][k] * tileB[k][tx];
    __syncthreads();
  }
  if (row < n && col < n)
    out[row * n + col] = sum;
}

int main() {
  const int n = 19;
  return CHECK_KERNEL(matmul, dim3(3, 3), dim3(kTile, kTile), 0, n * n,
                      2 * n * n, n);
}
