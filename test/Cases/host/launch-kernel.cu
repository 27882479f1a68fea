// cudaLaunchKernel with a void* argument array that is used again after its
// targets change.

// RUN: %build %s -o %t
// RUN: %run CUCLAD_SIM_SEED=1 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=2 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=3 %t | FileCheck %s
// CHECK: PASS

#include "check.h"

constexpr int N = 75;

__global__ void blend(double *out, const double *in, double weight, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n)
    out[i] = weight * in[i] + (1 - weight) * in[i] * in[(i + 1) % n];
}

double f(const double *x) {
  double *d_in, *d_out;
  cudaMalloc(&d_in, N * sizeof(double));
  cudaMalloc(&d_out, N * sizeof(double));
  cudaMemcpy(d_in, x + 2, N * sizeof(double), cudaMemcpyHostToDevice);

  int n = N;
  double weight = 0.5 * x[0];
  void *args[] = {&d_out, &d_in, &weight, &n};
  cudaLaunchKernel((const void *)blend, dim3(3), dim3(32), args, 0, nullptr);

  std::swap(d_in, d_out);
  weight = 0.25 * x[1];
  cudaLaunchKernel((const void *)blend, dim3(3), dim3(32), args, 0, nullptr);

  double y[N];
  cudaMemcpy(y, d_out, sizeof(y), cudaMemcpyDeviceToHost);
  cudaFree(d_in);
  cudaFree(d_out);

  double sum = 0;
  for (int i = 0; i < N; ++i)
    sum += y[i] * y[i];
  return sum;
}

int main() { return CHECK_HOST(f, N + 2); }
