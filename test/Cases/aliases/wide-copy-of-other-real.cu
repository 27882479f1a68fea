// One copy kernel moves 16 bytes at a time for any element type. Here the elements are doubles.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

constexpr int n = 16;

__global__ void copy16(float4 *to, const float4 *from) { to[threadIdx.x] = from[threadIdx.x]; }
__global__ void multiply(double *a, const double *b) { a[threadIdx.x] *= b[threadIdx.x]; }

static double total(const double *device) {
  double host[n], sum = 0;
  cudaMemcpy(host, device, sizeof host, cudaMemcpyDeviceToHost);
  for (int i = 0; i < n; ++i)
    sum += host[i] * (i + 1);
  return sum;
}

double loss(const double *x) {
  double *a, *b;
  cudaMalloc(&a, n * sizeof(double));
  cudaMalloc(&b, n * sizeof(double));
  cudaMemcpy(a, x, n * sizeof(double), cudaMemcpyHostToDevice);
  copy16<<<1, n / 2>>>((float4 *)b, (const float4 *)a);
  multiply<<<1, n>>>(b, a);
  double result = total(b);
  cudaFree(a);
  cudaFree(b);
  return result;
}

int main() { return CHECK_HOST(loss, n); }
