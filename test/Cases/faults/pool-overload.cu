// Stream-ordered memory from the program's own pool, through the C++ overload of cudaMallocAsync.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

cudaMemPool_t pool;

__global__ void square(double *v) { v[threadIdx.x] *= v[threadIdx.x]; }

double f(const double *x) {
  double *v, h[8], sum = 0;
  cudaMallocAsync(&v, sizeof h, pool, cudaStream_t(0));
  cudaMemcpy(v, x, sizeof h, cudaMemcpyHostToDevice);
  square<<<1, 8>>>(v);
  cudaMemcpy(h, v, sizeof h, cudaMemcpyDeviceToHost);
  cudaFreeAsync(v, 0);
  for (double each : h)
    sum += each;
  return sum;
}

int main() {
  cudaDeviceGetDefaultMemPool(&pool, 0);
  return CHECK_HOST(f, 8);
}
