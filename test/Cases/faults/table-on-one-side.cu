// A __host__ __device__ function reads a constant table on the device only. The host calls it, and so does a kernel.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

__constant__ double table[4] = {1, 2, 3, 4};

__host__ __device__ double lookUp(double a) {
#ifdef __CUDA_ARCH__
  return sin(a * table[1]);
#else
  return sin(a * 2);
#endif
}

__global__ void apply(double *v) { v[threadIdx.x] = lookUp(v[threadIdx.x]); }

double *field;

double loss(const double *x) {
  double h[4];
  cudaMemcpy(field, x, sizeof h, cudaMemcpyHostToDevice);
  apply<<<1, 4>>>(field);
  cudaMemcpy(h, field, sizeof h, cudaMemcpyDeviceToHost);
  return h[0] * h[3] + lookUp(x[1]);
}

int main() {
  cudaMalloc(&field, 4 * sizeof(double));
  int status = CHECK_HOST(loss, 4);
  cudaFree(field);
  return status;
}
