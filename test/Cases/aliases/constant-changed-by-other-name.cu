// The host sets each step's rate in mapped memory. The rate has no derivative, but changes.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

constexpr int n = 16;
double *u, *rateOnHost, *rateOnDevice;

__global__ void advance(double *u, const double *rate) { u[threadIdx.x] = sin(*rate * u[threadIdx.x]); }

static double total(const double *device) {
  double host[n], sum = 0;
  cudaMemcpy(host, device, sizeof host, cudaMemcpyDeviceToHost);
  for (int i = 0; i < n; ++i)
    sum += host[i] * (i + 1);
  return sum;
}

double loss(const double *x) {
  cudaMemcpy(u, x, n * sizeof(double), cudaMemcpyHostToDevice);
  for (int step = 0; step < 4; ++step) {
    *rateOnHost = 1 + 0.1 * step;
    advance<<<1, n>>>(u, rateOnDevice);
    cudaDeviceSynchronize();
  }
  return total(u);
}

int main() {
  cudaMalloc(&u, n * sizeof(double));
  cudaHostAlloc(&rateOnHost, sizeof(double), cudaHostAllocMapped);
  cudaHostGetDevicePointer(&rateOnDevice, rateOnHost, 0);
  int status = CHECK_HOST(loss, n);
  cudaFree(u);
  cudaFreeHost(rateOnHost);
  return status;
}
