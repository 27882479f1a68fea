// The maximum of positive floats by an integer atomicMax, with the cast made at the launch.

// RUN: %verify -Xclang -verify-ignore-unexpected=note %s

#include "check.h"

constexpr int n = 16;

__global__ void peak(int *best, const float *v) {
  // expected-error@+2 + {{an access to 'float' as 'int'}}
  // expected-error@+1 + {{through the bits of a number}}
  atomicMax(best, __float_as_int(v[threadIdx.x] + 2 * (threadIdx.x == 3)));
}

float loss(const float *x) {
  float *v, *best, result;
  cudaMalloc(&v, n * sizeof(float));
  cudaMalloc(&best, sizeof(float));
  cudaMemset(best, 0, sizeof(float));
  cudaMemcpy(v, x, n * sizeof(float), cudaMemcpyHostToDevice);
  peak<<<1, n>>>((int *)best, v);
  cudaMemcpy(&result, best, sizeof result, cudaMemcpyDeviceToHost);
  cudaFree(v);
  cudaFree(best);
  return result;
}

int main() { return CHECK_HOST(loss, n); }
