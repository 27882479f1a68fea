// Buffers of more than 2^31 elements. This takes 50 GB of device memory.

// REQUIRES: gpu, slow
// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

constexpr size_t N = (size_t(1) << 31) + 1000;
constexpr unsigned Blocks = (N + 255) / 256;

__device__ float start(size_t i) { return float(i % 7 + 1); }
__device__ size_t place() { return blockIdx.x * size_t(blockDim.x) + threadIdx.x; }

__global__ void fill(float *x, float *d_x) {
  if (size_t i = place(); i < N) {
    x[i] = start(i);
    d_x[i] = 1;
  }
}

__global__ void square(float *x) {
  if (size_t i = place(); i < N)
    x[i] *= x[i];
}

__global__ void squareByStrides(float *x, size_t n) {
  for (size_t i = place(); i < n; i += size_t(gridDim.x) * blockDim.x)
    x[i] *= x[i];
}

void squareACopy(float *x) {
  float *copy;
  cudaMalloc(&copy, N * sizeof(float));
  cudaMemcpy(copy, x, N * sizeof(float), cudaMemcpyDeviceToDevice);
  square<<<Blocks, 256>>>(copy);
  cudaMemcpy(x, copy, N * sizeof(float), cudaMemcpyDeviceToDevice);
  cudaFree(copy);
}

__device__ unsigned long long right;

__global__ void count(const float *x, const float *d_x) {
  const size_t i = place();
  const int here = __syncthreads_count(i < N && x[i] == start(i) * start(i) && d_x[i] == 2 * start(i));
  if (threadIdx.x == 0)
    atomicAdd(&right, (unsigned long long)here);
}

int main() {
  float *x, *d_x;
  cudaMalloc(&x, N * sizeof(float));
  cudaMalloc(&d_x, N * sizeof(float));
  auto attempt = [&](auto gradient) {
    unsigned long long found = 0;
    cudaMemcpyToSymbol(right, &found, sizeof(found));
    fill<<<Blocks, 256>>>(x, d_x);
    gradient();
    count<<<Blocks, 256>>>(x, d_x);
    cudaMemcpyFromSymbol(&found, right, sizeof(found));
    check::requireNoCudaError();
    if (found != N)
      check::fail("wrong elements");
  };
  attempt([&] { clad::gradient(square).execute_kernel(Blocks, 256, x, d_x); });
  attempt([&] { clad::gradient(squareByStrides, "x").execute_kernel(1000, 256, x, N, d_x); });
  attempt([&] { clad::gradient(squareACopy).execute(x, d_x); });
  cudaFree(x);
  cudaFree(d_x);
  std::puts("PASS");
}
