// Buffers are freed as soon as they have been read, so a later allocation may
// take their address.

// RUN: %build %s -o %t
// RUN: %run CUCLAD_SIM_SEED=1 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=2 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=3 %t | FileCheck %s
// CHECK: PASS

#include "check.h"

constexpr int N = 64;

__global__ void cube(double *out, const double *in, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n)
    out[i] = in[i] * in[i] * in[i];
}

__global__ void ratio_to_next(double *out, const double *in, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n)
    out[i] = in[i] / (1 + in[(i + 1) % n]);
}

double f(const double *x) {
  double *d_in, *d_cubes;
  cudaMalloc(&d_in, N * sizeof(double));
  cudaMalloc(&d_cubes, N * sizeof(double));
  cudaMemcpy(d_in, x, N * sizeof(double), cudaMemcpyHostToDevice);
  cube<<<2, 32>>>(d_cubes, d_in, N);
  cudaDeviceSynchronize();
  cudaFree(d_in);

  double *d_ratios;
  cudaMalloc(&d_ratios, N * sizeof(double));
  ratio_to_next<<<2, 32>>>(d_ratios, d_cubes, N);
  cudaDeviceSynchronize();
  cudaFree(d_cubes);

  double ratios[N];
  cudaMemcpy(ratios, d_ratios, N * sizeof(double), cudaMemcpyDeviceToHost);
  cudaFree(d_ratios);

  double sum = 0;
  for (int i = 0; i < N; ++i)
    sum += ratios[i] * ratios[i];
  return sum;
}

int main() { return CHECK_HOST(f, N); }
