// Each step allocates its result and frees its input, so two states are alive. A budget must hold.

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
  double *u, result;
  cudaMalloc(&u, bytes);
  cudaMemcpy(u, x, bytes, cudaMemcpyHostToDevice);
  for (int t = 0; t < steps; ++t) {
    double *next;
    cudaMalloc(&next, bytes);
    step<<<1, n>>>(next, u);
    cudaFree(u);
    u = next;
  }
  cudaMemcpy(&result, u, sizeof result, cudaMemcpyDeviceToHost);
  cudaFree(u);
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
