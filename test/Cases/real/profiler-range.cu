// The time loop is bracketed by the profiler's start and stop calls.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"
#include <cuda_profiler_api.h>

__global__ void decay(double *v) { v[threadIdx.x] *= exp(-v[threadIdx.x]); }

double f(const double *x) {
  double *v, h[2];
  cudaMalloc(&v, sizeof h);
  cudaMemcpy(v, x, sizeof h, cudaMemcpyHostToDevice);
  cudaProfilerStart();
  for (int step = 0; step < 3; ++step)
    decay<<<1, 2>>>(v);
  cudaProfilerStop();
  cudaMemcpy(h, v, sizeof h, cudaMemcpyDeviceToHost);
  cudaFree(v);
  return h[0] * h[1];
}

int main() { return CHECK_HOST(f, 2); }
