// Loops whose reverse once went wrong.

// REQUIRES: cuda
// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK-COUNT-3: PASS

#include "check.h"

// A replay must carry the pointer's shadow, which only the reverse sweep reads.
__global__ void repointed(double *out, const double *in, int n) {
  double x = in[threadIdx.x], cells[2] = {x * x, sin(x)}, *next = &x;
  for (int trip = 0; trip < n; ++trip) {
    x = 0.5 * x + cos(*next);
    next = &cells[(trip + threadIdx.x) % 2];
  }
  out[threadIdx.x] = x;
}

// A loop without trips does not make the one inside it short.
__global__ void neverRuns(double *out, const double *in, int n) {
  double x = in[threadIdx.x];
  for (int outer = 0; outer < 4 % 2; ++outer)
    for (int trip = 0; trip < n; ++trip)
      x = out[threadIdx.x] = sin(x * out[threadIdx.x]);
  out[threadIdx.x] = x * x;
}

__global__ void scale(double *x, double factor) { x[threadIdx.x] *= factor; }

// The sum for an argument is not needed, and its stream is destroyed.
double unusedSum(const double *x) {
  double *device = nullptr, y[4];
  cudaStream_t stream = nullptr;
  cudaStreamCreate(&stream);
  cudaMalloc(&device, sizeof y);
  cudaMemcpy(device, x, sizeof y, cudaMemcpyHostToDevice);
  scale<<<1, 4, 0, stream>>>(device, floor(x[0]) + 2);
  cudaMemcpy(y, device, sizeof y, cudaMemcpyDeviceToHost);
  cudaFree(device);
  cudaStreamDestroy(stream);
  return y[0] * y[1] + y[3];
}

int main() {
  CHECK_KERNEL(repointed, 1, 4, 0, 4, 4, 3);
  CHECK_KERNEL(neverRuns, 1, 4, 0, 4, 4, 3);
  return CHECK_HOST(unusedSum, 4);
}
