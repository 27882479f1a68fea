// On Ubuntu 24.04 the C library's assert takes its place from builtins, as this macro does. A launched
// kernel asserts in an accessor that carries no derivative, and in code that does.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

#include <cassert>

#define ASSERT(x) (static_cast<bool>(x) ? void(0) : __assert_fail(#x, __builtin_FILE(), __builtin_LINE(), __PRETTY_FUNCTION__))

constexpr int N = 8;

__device__ int checked(int i) { return ASSERT(i >= 0 && i < N), i; }

__global__ void pairs(double *v) {
  ASSERT(blockDim.x == N / 2);
  v[checked(2 * threadIdx.x)] *= v[checked(2 * threadIdx.x + 1)];
}

double f(const double *x) {
  double *v, result[N];
  ASSERT(x);
  cudaMalloc(&v, sizeof result);
  cudaMemcpy(v, x, sizeof result, cudaMemcpyHostToDevice);
  pairs<<<1, N / 2>>>(v);
  cudaMemcpy(result, v, sizeof result, cudaMemcpyDeviceToHost);
  cudaFree(v);
  return result[0] * result[6];
}

int main() { return CHECK_HOST(f, N); }
