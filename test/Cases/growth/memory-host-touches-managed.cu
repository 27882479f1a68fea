// The host adds a source to one cell of a managed field after each step. A budget must still hold.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

constexpr int n = 1024, steps = 400;
constexpr size_t bytes = n * sizeof(double);

__global__ void step(double *next, const double *u) {
  int i = threadIdx.x;
  next[i] = u[i] + 0.002 * sin(u[(i + 1) % n]);
}

double loss(const double *x) {
  double *u, *next;
  cudaMallocManaged(&u, bytes);
  cudaMallocManaged(&next, bytes);
  for (int i = 0; i < n; ++i)
    u[i] = x[i];
  for (int t = 0; t < steps; ++t) {
    step<<<1, n>>>(next, u);
    cudaDeviceSynchronize();
    std::swap(u, next);
    u[5] += 0.001;
  }
  double result = u[0];
  cudaFree(u);
  cudaFree(next);
  return result;
}

int main() {
  clad::set_memory_budget(32 * bytes);
  std::vector<double> x(n, 1), d_x(n);
  clad::gradient(loss).execute(x.data(), d_x.data());
  size_t peak = clad::last_call_memory().peakBytes;
  std::printf("peak: %zu states\n", peak / bytes);
  if (peak > 64 * bytes)
    check::fail("too much memory");
  return CHECK_HOST(loss, n);
}
