// The host refills one pinned buffer and uploads it at each step, and the run is too long to keep.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

constexpr int n = 16;

__global__ void advance(double *next, const double *u, const double *forcing) {
  int i = threadIdx.x;
  next[i] = u[i] + 0.02 * sin(u[(i + 1) % n] * forcing[i]);
}

static double total(const double *device) {
  double host[n], sum = 0;
  cudaMemcpy(host, device, sizeof host, cudaMemcpyDeviceToHost);
  for (int i = 0; i < n; ++i)
    sum += host[i] * (i + 1);
  return sum;
}

double loss(const double *x) {
  double *u, *next, *forcing, *staging;
  cudaMalloc(&u, n * sizeof(double));
  cudaMalloc(&next, n * sizeof(double));
  cudaMalloc(&forcing, n * sizeof(double));
  cudaMallocHost(&staging, n * sizeof(double));
  cudaMemcpy(u, x, n * sizeof(double), cudaMemcpyHostToDevice);
  for (int t = 0; t < 40; ++t) {
    for (int i = 0; i < n; ++i)
      staging[i] = 1 + t % 3;
    cudaMemcpy(forcing, staging, n * sizeof(double), cudaMemcpyHostToDevice);
    advance<<<1, n>>>(next, u, forcing);
    std::swap(u, next);
  }
  double result = total(u);
  cudaFree(u);
  cudaFree(next);
  cudaFree(forcing);
  cudaFreeHost(staging);
  return result;
}

int main() {
  clad::set_memory_budget(20 * n * sizeof(double)); // what a long run meets by default
  int status = CHECK_HOST(loss, n);
  return status;
}
