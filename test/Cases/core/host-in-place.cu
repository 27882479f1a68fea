// A kernel that overwrites its own input, launched twice: both old contents are
// needed later.

// RUN: %build %s -o %t
// RUN: %run CUCLAD_SIM_SEED=1 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=2 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=3 %t | FileCheck %s
// CHECK: PASS

#include "check.h"

constexpr int N = 80;

__global__ void grow(double *population, double rate, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n)
    population[i] *= exp(rate * (1 - population[i]));
}

double f(const double *x) {
  double *d_population;
  cudaMalloc(&d_population, N * sizeof(double));
  cudaMemcpy(d_population, x, N * sizeof(double), cudaMemcpyHostToDevice);

  grow<<<2, 64>>>(d_population, 0.4, N);
  grow<<<2, 64>>>(d_population, 0.7, N);
  cudaDeviceSynchronize();

  double population[N];
  cudaMemcpy(population, d_population, N * sizeof(double),
             cudaMemcpyDeviceToHost);
  cudaFree(d_population);

  double sum = 0;
  for (int i = 0; i < N; ++i)
    sum += population[i] * population[i];
  return sum;
}

int main() { return CHECK_HOST(f, N); }
