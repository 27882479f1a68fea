// One function refills two managed buffers of a struct at each step. Neither has a derivative.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"
#include <random>

constexpr int n = 16;
struct Batch {
  double *scale, *mask;
} batch;

__global__ void layer(double *u, const double *scale, const double *mask) {
  u[threadIdx.x] = sin(u[threadIdx.x] * scale[threadIdx.x]) * mask[threadIdx.x];
}

void draw(double *scale, double *mask, int step) {
  std::mt19937 engine(step);
  std::uniform_real_distribution<double> uniform(1, 2);
  for (int i = 0; i < n; ++i)
    scale[i] = uniform(engine), mask[i] = uniform(engine);
}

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
  for (int step = 0; step < 3; ++step) {
    draw(batch.scale, batch.mask, step);
    layer<<<1, n>>>(u, batch.scale, batch.mask);
    cudaDeviceSynchronize();
  }
  double result = total(u);
  cudaFree(u);
  return result;
}

int main() {
  cudaMallocManaged(&batch.scale, n * sizeof(double));
  cudaMallocManaged(&batch.mask, n * sizeof(double));
  int status = CHECK_HOST(loss, n);
  cudaFree(batch.scale);
  cudaFree(batch.mask);
  return status;
}
