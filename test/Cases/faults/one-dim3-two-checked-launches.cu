// A function builds a dim3 from a size, launches, and exits if the launch failed. The loop calls it twice.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

__global__ void bend(double *v) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  v[i] += 0.3 * sin(v[i]);
}

void advance(double *v, int n) {
  dim3 blocks(n / 4), threads(4);
  bend<<<blocks, threads>>>(v);
  if (cudaGetLastError() != cudaSuccess)
    exit(1);
}

int cells = 8;

double f(const double *x) {
  int n = cells;
  double *v, h[8], sum = 0;
  cudaMalloc(&v, sizeof h);
  cudaMemcpy(v, x, sizeof h, cudaMemcpyHostToDevice);
  for (int step = 0; step < 3; ++step) {
    advance(v, n);
    advance(v, n);
  }
  cudaMemcpy(h, v, sizeof h, cudaMemcpyDeviceToHost);
  cudaFree(v);
  for (double e : h)
    sum += e * e;
  return sum;
}

int main() { return CHECK_HOST(f, 8); }
