// A strided copy is rejected because its pitch is too small, and the program goes on without it.
// A call that failed has no adjoint.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

__global__ void wave(double *v) { v[threadIdx.x] = sin(v[threadIdx.x]); }

double f(const double *x) {
  double *v, h[8], sum = 0;
  cudaMalloc(&v, sizeof h);
  cudaMemcpy(v, x, sizeof h, cudaMemcpyHostToDevice);
  wave<<<1, 8>>>(v);
  if (cudaMemcpy2D(v, 16, x, 32, 32, 2, cudaMemcpyHostToDevice) != cudaSuccess)
    cudaGetLastError();
  cudaMemcpy(h, v, sizeof h, cudaMemcpyDeviceToHost);
  cudaFree(v);
  for (double each : h)
    sum += each;
  return sum;
}

int main() { return CHECK_HOST(f, 8); }
