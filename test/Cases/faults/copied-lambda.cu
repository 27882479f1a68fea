// A parallel loop in the manner of Kokkos: a device lambda captures a view that has a copy constructor,
// and is handed on by value.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

struct View {
  double *data;
  explicit View(double *data) : data(data) {}
  __host__ __device__ View(const View &other) : data(other.data) {}
  __device__ double &operator()(int i) const { return data[i]; }
};

template <class Body>
__global__ void each(int n, Body body) {
  if (threadIdx.x < n)
    body(threadIdx.x);
}

template <class Body>
void parallelFor(int n, Body body) { each<<<1, 32>>>(n, body); }

double cubes(const double *x) {
  double *device, host[10];
  cudaMalloc(&device, sizeof host);
  cudaMemcpy(device, x, sizeof host, cudaMemcpyHostToDevice);
  View v(device);
  parallelFor(10, [=] __device__(int i) { v(i) *= v(i) * v(i); });
  cudaMemcpy(host, device, sizeof host, cudaMemcpyDeviceToHost);
  cudaFree(device);
  double total = 0;
  for (int i = 0; i < 10; ++i)
    total += (i + 1) * host[i];
  return total;
}

int main() { return CHECK_HOST(cubes, 10); }
