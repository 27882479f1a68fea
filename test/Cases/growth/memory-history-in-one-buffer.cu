// Every step writes a new row of one array, and nothing is overwritten. Memory must stay linear.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

constexpr int n = 128, steps = 200;
constexpr size_t bytes = n * sizeof(double);

__global__ void step(double *next, const double *u) {
  int i = threadIdx.x;
  next[i] = u[i] + 0.002 * sin(u[(i + 1) % n]);
}

double loss(const double *x) {
  double *u, result;
  cudaMalloc(&u, (steps + 1) * bytes);
  cudaMemcpy(u, x, bytes, cudaMemcpyHostToDevice);
  for (int t = 0; t < steps; ++t)
    step<<<1, n>>>(u + (t + 1) * n, u + t * n);
  cudaMemcpy(&result, u + steps * n, sizeof result, cudaMemcpyDeviceToHost);
  cudaFree(u);
  return result;
}

int main() {
#ifndef PRIMAL_ONLY
  std::vector<double> x(n, 1), d_x(n);
  clad::gradient(loss).execute(x.data(), d_x.data());
  size_t peak = clad::last_call_memory().peakBytes;
  std::printf("peak: %zu states\n", peak / bytes);
  if (peak > 4 * steps * bytes)
    check::fail("too much memory");
#endif
  return CHECK_HOST(loss, n);
}
