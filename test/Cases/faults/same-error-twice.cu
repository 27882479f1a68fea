// Two launches in a row fail for the same reason, too much shared memory, and do nothing. The program
// notices afterwards and falls back to another kernel.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

__global__ void tiled(double *v) {
  extern __shared__ double tile[];
  tile[threadIdx.x] = v[threadIdx.x];
  v[threadIdx.x] = sin(tile[threadIdx.x]);
}
__global__ void plain(double *v) { v[threadIdx.x] = sin(v[threadIdx.x]); }

double f(const double *x) {
  double *v, h[8], sum = 0;
  cudaMalloc(&v, sizeof h);
  cudaMemcpy(v, x, sizeof h, cudaMemcpyHostToDevice);
  for (int step = 0; step < 2; ++step)
    tiled<<<1, 8, 50 << 10>>>(v);
  if (cudaGetLastError() != cudaSuccess)
    for (int step = 0; step < 2; ++step)
      plain<<<1, 8>>>(v);
  cudaMemcpy(h, v, sizeof h, cudaMemcpyDeviceToHost);
  cudaFree(v);
  for (double each : h)
    sum += each;
  return sum;
}

int main() { return CHECK_HOST(f, 8); }
