// cublasGetVector is the library's own blocking copy, which waits for the handle's blocking stream
// however the caller was compiled.

// REQUIRES: cublas
// RUN: %build %s -fgpu-default-stream=per-thread %cublas -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

#include <cublas_v2.h>

cublasHandle_t handle;

double f(const double *x) {
  double *v, h[8], sum = 0;
  const double three = 3;
  cudaMalloc(&v, sizeof h);
  cublasSetVector(8, sizeof(double), x, 1, v, 1);
  cudaDeviceSynchronize();
  cublasDscal(handle, 8, &three, v, 1);
  cublasGetVector(8, sizeof(double), v, 1, h, 1);
  for (double each : h)
    sum += std::sin(each);
  cudaFree(v);
  return sum;
}

int main() {
  cudaStream_t stream;
  cudaStreamCreate(&stream);
  cublasCreate(&handle);
  cublasSetStream(handle, stream);
  return CHECK_HOST(f, 8);
}
