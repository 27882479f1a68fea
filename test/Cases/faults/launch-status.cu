// cudaLaunchKernel returns the status of its own launch, and not an earlier error that the program
// has handled: here, a large allocation that fails and falls back to a smaller one.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

__global__ void cube(double *v, int n) {
  int i = threadIdx.x;
  if (i < n)
    v[i] = v[i] * v[i] * v[i];
}

double f(const double *x) {
  int n = 8;
  cudaGetLastError();
  char *cache = nullptr;
  if (cudaMalloc(&cache, size_t(1) << 46) != cudaSuccess)
    cudaMalloc(&cache, 1024);
  double *v, h[8], sum = 0;
  cudaMalloc(&v, sizeof h);
  cudaMemcpy(v, x, sizeof h, cudaMemcpyHostToDevice);
  void *args[] = {&v, &n};
  for (int step = 0; step < 2; ++step)
    if (cudaLaunchKernel((const void *)cube, dim3(1), dim3(32), args, 0, nullptr) != cudaSuccess)
      break;
  cudaMemcpy(h, v, sizeof h, cudaMemcpyDeviceToHost);
  for (int i = 0; i < n; ++i)
    sum += h[i];
  cudaFree(v);
  cudaFree(cache);
  cudaGetLastError();
  return sum;
}

int main() { return CHECK_HOST(f, 8); }
