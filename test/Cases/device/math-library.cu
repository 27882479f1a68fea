// A tour of the double-precision math library, one output per group of
// functions.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

constexpr int kOutputs = 10;

__global__ void tour(double *out, const double *in, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n)
    return;
  double x = in[i], y = in[n + i];
  double *result = out + i * kOutputs;

  double s, c;
  sincos(x * y, &s, &c);
  result[0] = x * s + c;
  result[1] = pow(x, y) + pow(x - 2.0, 3.0) + pow(y, 2);
  result[2] = atan2(y - 1.0, x) + atan(x * y);
  result[3] = erf(x - y) + normcdf(x * y);
  result[4] = hypot(x, y) * rsqrt(x + y);
  result[5] = fma(x, y, x) + fabs(x - y);
  result[6] = fmin(x, y) * fmax(x * x, y);
  result[7] = cbrt(x) * log1p(y) + expm1(x - y);
  result[8] = asin(x - 1.0) + acos(0.5 * y) + tan(0.5 * x);
  result[9] = sinh(x) / cosh(y) + exp2(x) * log2(y) + log10(x);
}

int main() {
  const int n = 50;
  return CHECK_KERNEL(tour, 2, 32, 0, n * kOutputs, 2 * n, n);
}
