// Two kernels in a row: the second reads the first one's output and the
// original input.

// RUN: %build %s -o %t
// RUN: %run CUCLAD_SIM_SEED=1 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=2 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=3 %t | FileCheck %s
// CHECK: PASS

#include "check.h"

constexpr int N = 90;

__global__ void activate(double *out, const double *in, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n)
    out[i] = in[i] * sin(in[i]);
}

__global__ void gate(double *out, const double *value, const double *control,
                     int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n)
    out[i] = value[i] * value[i] * control[n - 1 - i];
}

double f(const double *x) {
  const size_t bytes = N * sizeof(double);
  double *d_x, *d_hidden, *d_y;
  cudaMalloc(&d_x, bytes);
  cudaMalloc(&d_hidden, bytes);
  cudaMalloc(&d_y, bytes);
  cudaMemcpy(d_x, x, bytes, cudaMemcpyHostToDevice);

  const int threads = 32, blocks = (N + threads - 1) / threads;
  activate<<<blocks, threads>>>(d_hidden, d_x, N);
  gate<<<blocks, threads>>>(d_y, d_hidden, d_x, N);

  double y[N];
  cudaMemcpy(y, d_y, bytes, cudaMemcpyDeviceToHost);
  cudaFree(d_x);
  cudaFree(d_hidden);
  cudaFree(d_y);

  double sum = 0;
  for (int i = 0; i < N; ++i)
    sum += (1 + 0.01 * i) * y[i];
  return sum;
}

int main() { return CHECK_HOST(f, N); }
