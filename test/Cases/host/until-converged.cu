// A while loop whose trip count depends on a residual read back from the
// device.

// RUN: %build %s -o %t
// RUN: %run CUCLAD_SIM_SEED=1 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=2 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=3 %t | FileCheck %s
// CHECK: PASS

#include "check.h"

constexpr int N = 64;

__global__ void sweep(double *next, double *residual, const double *u,
                      const double *b, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n)
    return;
  double left = i > 0 ? u[i - 1] : 0.0;
  double right = i < n - 1 ? u[i + 1] : 0.0;
  next[i] = (b[i] + left + right) / (5 + u[i] * u[i]);
  double change = next[i] - u[i];
  atomicAdd(residual, change * change);
}

double f(const double *x) {
  const size_t bytes = N * sizeof(double);
  double *d_b, *d_u, *d_next, *d_residual;
  cudaMalloc(&d_b, bytes);
  cudaMalloc(&d_u, bytes);
  cudaMalloc(&d_next, bytes);
  cudaMalloc(&d_residual, sizeof(double));
  cudaMemcpy(d_b, x, bytes, cudaMemcpyHostToDevice);
  cudaMemset(d_u, 0, bytes);

  double residual = 1;
  int iterations = 0;
  while (residual > 1e-16 && iterations < 50) {
    cudaMemset(d_residual, 0, sizeof(double));
    sweep<<<2, 32>>>(d_next, d_residual, d_u, d_b, N);
    cudaMemcpy(d_u, d_next, bytes, cudaMemcpyDeviceToDevice);
    cudaMemcpy(&residual, d_residual, sizeof(double), cudaMemcpyDeviceToHost);
    ++iterations;
  }

  double u[N];
  cudaMemcpy(u, d_u, bytes, cudaMemcpyDeviceToHost);
  cudaFree(d_b);
  cudaFree(d_u);
  cudaFree(d_next);
  cudaFree(d_residual);

  double energy = 0;
  for (int i = 0; i < N; ++i)
    energy += u[i] * u[i];
  return energy;
}

int main() { return CHECK_HOST(f, N); }
