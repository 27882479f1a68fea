// A Hillis-Steele product scan that overwrites shared memory in every round.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

constexpr int kThreads = 64;

__global__ void cumulativeProduct(double *out, const double *in, int n) {
  __shared__ double scan[kThreads];
  int tid = threadIdx.x;
  int i = blockIdx.x * kThreads + tid;
  scan[tid] = i < n ? in[i] : 1.0;
  __syncthreads();

  for (int offset = 1; offset < kThreads; offset *= 2) {
    double left = 1.0;
    if (tid >= offset)
      left = scan[tid - offset];
    __syncthreads();
    scan[tid] *= left;
    __syncthreads();
  }
  if (i < n)
    out[i] = scan[tid];
}

int main() {
  const int n = 150;
  return CHECK_KERNEL(cumulativeProduct, 3, kThreads, 0, n, n, n);
}
