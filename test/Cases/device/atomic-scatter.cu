// atomicAdd into a shared histogram, then from there into global memory.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

constexpr int kBins = 8;

__global__ void weightedHistogram(double *out, const double *in, int n) {
  __shared__ double bins[kBins];
  if (threadIdx.x < kBins)
    bins[threadIdx.x] = 0.0;
  __syncthreads();

  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) {
    double value = in[i], weight = in[n + i];
    int bin = static_cast<int>((value - 0.5) * kBins);
    atomicAdd(&bins[min(max(bin, 0), kBins - 1)], weight * value);
    atomicAdd(&out[kBins], weight * weight);
  }
  __syncthreads();

  if (threadIdx.x < kBins)
    atomicAdd(&out[threadIdx.x], bins[threadIdx.x]);
}

int main() {
  const int n = 170;
  return CHECK_KERNEL(weightedHistogram, 3, 64, 0, kBins + 1, 2 * n, n);
}
