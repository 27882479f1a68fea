// Managed memory written by host and device in turn, and copies that use
// cudaMemcpyDefault.

// RUN: %build %s -o %t
// RUN: %run CUCLAD_SIM_SEED=1 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=2 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=3 %t | FileCheck %s
// CHECK: PASS

#include "check.h"

constexpr int N = 64;

__global__ void weigh(double *value, const double *weight, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n)
    value[i] = weight[i] * sin(value[i]);
}

double f(const double *x) {
  double *value, *d_weight;
  cudaMallocManaged(&value, N * sizeof(double));
  cudaMalloc(&d_weight, N * sizeof(double));
  cudaMemcpy(d_weight, x + N, N * sizeof(double), cudaMemcpyDefault);
  for (int i = 0; i < N; ++i)
    value[i] = 0.5 * x[i];

  weigh<<<2, 32>>>(value, d_weight, N);
  cudaDeviceSynchronize();

  value[0] =
      value[N - 2] * value[N - 1]; // boundary condition, applied on the host
  double first = 0;
  for (int i = 0; i < N; ++i)
    first += value[i] * value[i];

  weigh<<<2, 32>>>(value, d_weight, N);

  double y[N];
  cudaMemcpy(y, value, sizeof(y), cudaMemcpyDefault);
  cudaFree(value);
  cudaFree(d_weight);

  double second = 0;
  for (int i = 0; i < N; ++i)
    second += y[i] * y[i];
  return first + 2 * second;
}

int main() { return CHECK_HOST(f, 2 * N); }
