// Untaken branches whose derivatives are NaN or infinite, and a helper split on
// __CUDA_ARCH__.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

__host__ __device__ inline double inverseLength(double squared) {
#ifdef __CUDA_ARCH__
  return rsqrt(squared);
#else
  return 1.0 / std::sqrt(squared);
#endif
}

__device__ double sinc(double x) { return x == 0.0 ? 1.0 : sin(x) / x; }

__global__ void pairTerms(double *out, const double *in, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n)
    return;
  double dx = in[i] - in[i & ~3]; // exactly zero for the first of every four
  double dy = in[n + i] - in[n + (i & ~3)];
  double squared = dx * dx + dy * dy;

  double cosine = squared > 0.0 ? dx * inverseLength(squared) : 0.0;
  double excess = fmax(in[i] - 1.0, 0.0);
  double entropy = 0.0;
  if (excess > 0.0)
    entropy = -excess * log(excess);
  double discriminant = in[n + i] - 1.0;
  double root = discriminant > 0.01 ? sqrt(discriminant) : 0.1;
  out[i] = cosine + entropy + root * sinc(3.0 * dx);
}

int main() {
  const int n = 80;
  return CHECK_KERNEL(pairTerms, 2, 64, 0, n, 2 * n, n);
}
