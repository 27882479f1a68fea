// Each of 2,000 steps makes a stream, uses it and destroys it. The waits between streams must not
// grow with the square of their number.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

constexpr int n = 16;

__global__ void relax(double *u) { u[threadIdx.x] += 0.001 * sin(u[threadIdx.x]); }

static double total(const double *device) {
  double host[n], sum = 0;
  cudaMemcpy(host, device, sizeof host, cudaMemcpyDeviceToHost);
  for (int i = 0; i < n; ++i)
    sum += host[i] * (i + 1);
  return sum;
}

double loss(const double *x) {
  double *u;
  cudaMalloc(&u, n * sizeof(double));
  cudaMemcpy(u, x, n * sizeof(double), cudaMemcpyHostToDevice);
  for (int t = 0; t < 2000; ++t) {
    cudaStream_t stream;
    cudaStreamCreate(&stream);
    relax<<<1, n, 0, stream>>>(u);
    cudaStreamSynchronize(stream);
    cudaStreamDestroy(stream);
  }
  double result = total(u);
  cudaFree(u);
  return result;
}

int main() { return CHECK_HOST(loss, n); }
