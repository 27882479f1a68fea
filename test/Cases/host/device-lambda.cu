// Templated kernels, one of them a generic for_each given a __device__ lambda
// with active captures.

// RUN: %build %s -o %t
// RUN: %run CUCLAD_SIM_SEED=1 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=2 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=3 %t | FileCheck %s
// CHECK: PASS

#include "check.h"

constexpr int N = 90;

template <class Body>
__global__ void for_each_kernel(int n, Body body) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n;
       i += gridDim.x * blockDim.x)
    body(i);
}

template <class Body>
void for_each(int n, Body body) {
  for_each_kernel<<<2, 32>>>(n, body);
}

template <class T, int Exponent>
__global__ void power(T *out, const T *in, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n)
    return;
  T result = 1;
#pragma unroll
  for (int k = 0; k < Exponent; ++k)
    result *= in[i];
  out[i] = result;
}

double f(const double *x) {
  double *d_in, *d_out;
  cudaMalloc(&d_in, N * sizeof(double));
  cudaMalloc(&d_out, N * sizeof(double));
  cudaMemcpy(d_in, x + 1, N * sizeof(double), cudaMemcpyHostToDevice);

  power<double, 3><<<3, 32>>>(d_out, d_in, N);
  const double decay = x[0];
  for_each(N, [=] __device__(int i) { d_out[i] *= exp(-decay * d_in[i]); });

  std::vector<double> y(N);
  cudaMemcpy(y.data(), d_out, N * sizeof(double), cudaMemcpyDeviceToHost);
  cudaFree(d_in);
  cudaFree(d_out);

  double sum = 0;
  for (double value : y)
    sum += value * value;
  return sum;
}

int main() { return CHECK_HOST(f, N + 1); }
