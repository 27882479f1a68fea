// A function without a derivative frees each batch through a pointer to const. The reverse sweep needs it.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

#ifdef PRIMAL_ONLY
#define CLAD_NONDIFFERENTIABLE
#endif

constexpr int n = 16;

__global__ void ramp(double *f, int t) { f[threadIdx.x] = 1 + 0.1 * t; }
__global__ void scale(double *u, const double *f) { u[threadIdx.x] *= f[threadIdx.x]; }

CLAD_NONDIFFERENTIABLE const double *acquire(int t) {
  double *f;
  cudaMalloc(&f, n * sizeof(double));
  ramp<<<1, n>>>(f, t);
  return f;
}
CLAD_NONDIFFERENTIABLE void release(const double *f) { cudaFree((void *)f); }

static double total(const double *device) {
  double host[n], sum = 0;
  cudaMemcpy(host, device, sizeof host, cudaMemcpyDeviceToHost);
  for (int i = 0; i < n; ++i)
    sum += host[i] * (i + 1);
  return sum;
}

double loss(const double *x) {
  double *u;
  cudaMalloc(&u, n * sizeof(double));
  cudaMemcpy(u, x, n * sizeof(double), cudaMemcpyHostToDevice);
  for (int t = 0; t < 4; ++t) {
    const double *f = acquire(t);
    scale<<<1, n>>>(u, f);
    release(f);
  }
  double result = total(u);
  cudaFree(u);
  return result;
}

int main() { return CHECK_HOST(loss, n); }
