// A kernel reads constant weights from host memory that is registered for the length of the call.
// The reverse sweep needs them after cudaHostUnregister.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

alignas(4096) double weights[512];

__global__ void weigh(double *v, const double *w) { v[threadIdx.x] = sin(v[threadIdx.x] * w[threadIdx.x]); }

double f(const double *x) {
  double *v, *mapped, h[8], sum = 0;
  cudaHostRegister(weights, sizeof weights, cudaHostRegisterMapped);
  cudaHostGetDevicePointer(&mapped, weights, 0);
  cudaMalloc(&v, sizeof h);
  cudaMemcpy(v, x, sizeof h, cudaMemcpyHostToDevice);
  weigh<<<1, 8>>>(v, mapped);
  cudaMemcpy(h, v, sizeof h, cudaMemcpyDeviceToHost);
  cudaHostUnregister(weights);
  cudaFree(v);
  for (double each : h)
    sum += each;
  return sum;
}

int main() {
  for (int i = 0; i < 8; ++i)
    weights[i] = 1 + 0.1 * i;
  return CHECK_HOST(f, 8);
}
