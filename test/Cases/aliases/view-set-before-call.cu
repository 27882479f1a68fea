// A field with ghost cells, and a pointer to its interior. Both are set at start-up.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

constexpr int n = 16;
double *field, *interior, *result;

__global__ void stencil(double *out, const double *u) {
  int i = threadIdx.x;
  out[i] = u[i] * u[i + 1] + u[i + 2];
}

static double total(const double *device) {
  double host[n], sum = 0;
  cudaMemcpy(host, device, sizeof host, cudaMemcpyDeviceToHost);
  for (int i = 0; i < n; ++i)
    sum += host[i] * (i + 1);
  return sum;
}

double loss(const double *x) {
  cudaMemcpy(interior, x, n * sizeof(double), cudaMemcpyHostToDevice);
  stencil<<<1, n>>>(result, field);
  return total(result);
}

int main() {
  cudaMalloc(&field, (n + 2) * sizeof(double));
  cudaMemset(field, 0, (n + 2) * sizeof(double));
  interior = field + 1;
  cudaMalloc(&result, n * sizeof(double));
  int status = CHECK_HOST(loss, n);
  cudaFree(field);
  cudaFree(result);
  return status;
}
