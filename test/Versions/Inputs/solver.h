// A kernel and a host function that several files differentiate.
#pragma once

#include "check.h"

template <class T>
__global__ void smooth(T *out, const T *in, int n) {
  __shared__ T tile[32];
  int i = threadIdx.x;
  tile[i] = in[i] * sin(in[i]);
  __syncthreads();
  T sum = 0;
  for (int k = 0; k < n; ++k)
    sum = tanh(sum + tile[(i + k) % 32]) / 2;
  out[i] = sum + __shfl_xor_sync(~0U, sum, 1);
}

inline double energy(const double *x) {
  std::vector<double> result(32);
  double *a = nullptr, *b = nullptr;
  cudaMalloc(&a, 32 * sizeof(double));
  cudaMalloc(&b, 32 * sizeof(double));
  cudaMemcpy(a, x, 32 * sizeof(double), cudaMemcpyHostToDevice);
  for (int step = 0; step < 2; ++step) {
    smooth<<<1, 32>>>(b, a, 3);
    std::swap(a, b);
  }
  cudaMemcpy(result.data(), a, 32 * sizeof(double), cudaMemcpyDeviceToHost);
  cudaFree(a);
  cudaFree(b);
  double sum = 0;
  for (double value : result)
    sum += value * value;
  return sum;
}

// Each file that calls this makes the same two requests.
static inline int checkBoth() {
  return CHECK_KERNEL(smooth<double>, 1, 32, 0, 32, 32, 5) +
         CHECK_HOST(energy, 32);
}

// And this one is a single function, of which the linker keeps one copy.
inline int checkShared() { return CHECK_HOST(energy, 32); }
