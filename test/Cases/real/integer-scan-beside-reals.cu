// CUB's device scan runs on integers only, which lie in one allocation with differentiated reals.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

#include <cub/device/device_scan.cuh>
constexpr int N = 32;

__global__ void mark(int *keep, const double *v) { keep[threadIdx.x] = threadIdx.x % 3 && v[threadIdx.x] > 0; }
__global__ void pack(double *out, const double *v, const int *keep, const int *place) {
  if (keep[threadIdx.x])
    out[place[threadIdx.x]] = sin(v[threadIdx.x]);
}

double f(const double *x) {
  char *block;
  cudaMalloc(&block, 16384);
  cudaMemset(block, 0, 16384);
  double *v = reinterpret_cast<double *>(block), *out = v + N, y[N], sum = 0;
  int *keep = reinterpret_cast<int *>(block + 1024), *place = keep + N;
  size_t room = 8192;
  cudaMemcpy(v, x, sizeof y, cudaMemcpyHostToDevice);
  mark<<<1, N>>>(keep, v);
  cub::DeviceScan::ExclusiveSum(block + 8192, room, keep, place, N);
  pack<<<1, N>>>(out, v, keep, place);
  cudaMemcpy(y, out, sizeof y, cudaMemcpyDeviceToHost);
  cudaFree(block);
  for (int i = 0; i < N; ++i)
    sum += (i + 1) * y[i];
  return sum;
}

int main() { return CHECK_HOST(f, N); }
