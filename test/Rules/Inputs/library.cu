#include "library.h"

#include <cmath>
#include <cstdio>

double Spring::energy(double length) const { return stiffness * (length - rest) * (length - rest); }

Spring stiffen(Spring spring, double factor) { return {spring.stiffness * factor, spring.rest / factor}; }

double weigh(const double *values, const double *weights, int n) {
  if (n == 1)
    std::puts("weighing one");
  double sum = 0;
  for (int i = 0; i < n; ++i)
    sum += weights[i] * std::sin(values[i] + sum);
  return sum;
}

__global__ void mix(double *out, const double *in, double share, int n) {
  if (const int i = threadIdx.x; i < n)
    out[i] = sin(out[i] + share * in[(i + 1) % n]);
}

void relax(double *field, double rate, int n, int steps) {
  double *old;
  cudaMalloc(&old, n * sizeof(double));
  for (int step = 0; step < steps; ++step) {
    cudaMemcpy(old, field, n * sizeof(double), cudaMemcpyDeviceToDevice);
    mix<<<1, n>>>(field, old, rate, n);
  }
  cudaFree(old);
}

#ifdef __CLANG_RDC__
__device__ double window(const double *values, double width) { return exp(-values[0] * values[1] / width); }
#endif
