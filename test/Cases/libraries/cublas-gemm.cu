// cublasDgemm on rectangular matrices, followed by an in-place kernel and cublasDdot.

// REQUIRES: cublas
// RUN: %build %s %cublas -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

#include <cublas_v2.h>

constexpr int M = 6, K = 5, N = 7;

__global__ void activate(double *c, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n)
    c[i] = tanh(c[i]);
}

// x holds A (M by K), then B (K by N), both column-major.
double f(const double *x) {
  cublasHandle_t handle;
  cublasCreate(&handle);

  double *d_a, *d_b, *d_c;
  cudaMalloc(&d_a, M * K * sizeof(double));
  cudaMalloc(&d_b, K * N * sizeof(double));
  cudaMalloc(&d_c, M * N * sizeof(double));
  cudaMemcpy(d_a, x, M * K * sizeof(double), cudaMemcpyHostToDevice);
  cudaMemcpy(d_b, x + M * K, K * N * sizeof(double), cudaMemcpyHostToDevice);

  const double alpha = 1.0 / K, beta = 0.0;
  cublasDgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, M, N, K, &alpha, d_a, M, d_b, K, &beta, d_c, M);
  activate<<<2, 32>>>(d_c, M * N);

  double squares;
  cublasDdot(handle, M * N, d_c, 1, d_c, 1, &squares);

  cudaFree(d_a);
  cudaFree(d_b);
  cudaFree(d_c);
  cublasDestroy(handle);
  return squares;
}

int main() { return CHECK_HOST(f, M * K + K * N); }
