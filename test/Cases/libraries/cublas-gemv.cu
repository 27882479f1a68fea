// A weighted least-squares misfit from cublasDgemv, cublasDaxpy with an active factor and cublasDdot.

// REQUIRES: cublas
// RUN: %build %s %cublas -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

#include <cublas_v2.h>

constexpr int ROWS = 12, COLS = 5;

__global__ void robust_weight(double *weighted, const double *residual, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n)
    weighted[i] = residual[i] / sqrt(1 + residual[i] * residual[i]);
}

// x holds a gain, the column-major matrix, the coefficients, then the observations.
double f(const double *x) {
  const double *a = x + 1;
  const double *w = a + ROWS * COLS;
  const double *b = w + COLS;

  double *d_a, *d_w, *d_b, *d_residual, *d_weighted;
  cudaMalloc(&d_a, ROWS * COLS * sizeof(double));
  cudaMalloc(&d_w, COLS * sizeof(double));
  cudaMalloc(&d_b, ROWS * sizeof(double));
  cudaMalloc(&d_residual, ROWS * sizeof(double));
  cudaMalloc(&d_weighted, ROWS * sizeof(double));
  cudaMemcpy(d_a, a, ROWS * COLS * sizeof(double), cudaMemcpyHostToDevice);
  cudaMemcpy(d_w, w, COLS * sizeof(double), cudaMemcpyHostToDevice);
  cudaMemcpy(d_b, b, ROWS * sizeof(double), cudaMemcpyHostToDevice);

  cublasHandle_t handle;
  cublasCreate(&handle);
  const double one = 1, zero = 0, gain = -4 * x[0];
  cublasDgemv(handle, CUBLAS_OP_N, ROWS, COLS, &one, d_a, ROWS, d_w, 1, &zero, d_residual, 1);
  cublasDaxpy(handle, ROWS, &gain, d_b, 1, d_residual, 1);
  robust_weight<<<1, 32>>>(d_weighted, d_residual, ROWS);
  double misfit;
  cublasDdot(handle, ROWS, d_weighted, 1, d_residual, 1, &misfit);
  cublasDestroy(handle);

  cudaFree(d_a);
  cudaFree(d_w);
  cudaFree(d_b);
  cudaFree(d_residual);
  cudaFree(d_weighted);
  return misfit;
}

int main() { return CHECK_HOST(f, 1 + ROWS * COLS + COLS + ROWS); }
