// Results land in mapped host memory, whose device address was asked for at start-up.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

constexpr int n = 16;
double *input, *onHost, *onDevice;

__global__ void square(double *out, const double *in) { out[threadIdx.x] = in[threadIdx.x] * in[threadIdx.x]; }

double loss(const double *x) {
  cudaMemcpy(input, x, n * sizeof(double), cudaMemcpyHostToDevice);
  square<<<1, n>>>(onDevice, input);
  cudaDeviceSynchronize();
  double sum = 0;
  for (int i = 0; i < n; ++i)
    sum += onHost[i];
  return sum;
}

int main() {
  cudaMalloc(&input, n * sizeof(double));
  cudaHostAlloc(&onHost, n * sizeof(double), cudaHostAllocMapped);
  cudaHostGetDevicePointer(&onDevice, onHost, 0);
  int status = CHECK_HOST(loss, n);
  cudaFree(input);
  cudaFreeHost(onHost);
  return status;
}
