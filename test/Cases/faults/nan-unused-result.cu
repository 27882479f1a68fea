// A kernel also stores speeds for plotting. The loss never reads them, and some are zero.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

constexpr int n = 16;

__global__ void energies(double *energy, double *speed, const double *v) {
  int i = threadIdx.x;
  double moving = i % 2 * v[i];
  energy[i] = 0.5 * moving * moving + v[i];
  speed[i] = sqrt(moving * moving);
}

static double total(const double *device) {
  double host[n], sum = 0;
  cudaMemcpy(host, device, sizeof host, cudaMemcpyDeviceToHost);
  for (int i = 0; i < n; ++i)
    sum += host[i] * (i + 1);
  return sum;
}

double loss(const double *x) {
  double *v, *energy, *speed;
  cudaMalloc(&v, n * sizeof(double));
  cudaMalloc(&energy, n * sizeof(double));
  cudaMalloc(&speed, n * sizeof(double));
  cudaMemcpy(v, x, n * sizeof(double), cudaMemcpyHostToDevice);
  energies<<<1, n>>>(energy, speed, v);
  double result = total(energy);
  cudaFree(v);
  cudaFree(energy);
  cudaFree(speed);
  return result;
}

int main() { return CHECK_HOST(loss, n); }
