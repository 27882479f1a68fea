// Allocate, copy in, launch, copy out, free: the shape of most CUDA programs.

// RUN: %build %s -o %t
// RUN: %run CUCLAD_SIM_SEED=1 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=2 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=3 %t | FileCheck %s
// CHECK: PASS

#include "check.h"

constexpr int N = 100;

__global__ void kernel_call(double *out, const double *in, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n)
    out[i] = in[i] * in[i] * in[0];
}

double f(const double *x) {
  double *in = nullptr, *out = nullptr;
  cudaMalloc(&in, N * sizeof(double));
  cudaMalloc(&out, N * sizeof(double));
  cudaMemcpy(in, x, N * sizeof(double), cudaMemcpyHostToDevice);
  kernel_call<<<2, 64>>>(out, in, N);
  cudaDeviceSynchronize();
  double *y = (double *)malloc(N * sizeof(double));
  cudaMemcpy(y, out, N * sizeof(double), cudaMemcpyDeviceToHost);
  double sum = 0;
  for (int i = 0; i < N; ++i)
    sum += y[i] * y[i];
  free(y);
  cudaFree(out);
  cudaFree(in);
  return sum;
}

int main() { return CHECK_HOST(f, N); }
