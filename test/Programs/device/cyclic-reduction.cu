// Tridiagonal systems by parallel cyclic reduction, one to each half warp: all
// four shuffles with a mask and a width, and __syncwarp.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

constexpr int kRows = 16;

struct Row {
  double lower, diagonal, upper, rhs;
  template <class F>
  __device__ Row map(F f) const {
    return {f(lower), f(diagonal), f(upper), f(rhs)};
  }
};

__global__ void solve(double *out, const double *in, int n) {
  __shared__ volatile double solution[64];
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const int system = i / kRows, r = i % kRows;
  if (system >= n)
    return;
  const unsigned half = 0xffffu << (threadIdx.x & 16);
  const double *p = in + 4 * i;
  Row row{r ? -p[0] : 0, 3 + p[1], r < kRows - 1 ? -p[2] : 0, p[3]};

  // Each system takes its own number of implicit steps.
  for (int step = 0; step <= system % 3; ++step) {
    Row w = row;
    for (int stride = 1; stride < kRows / 2; stride *= 2) {
      Row above = w.map(
          [=](double v) { return __shfl_up_sync(half, v, stride, kRows); });
      Row below = w.map(
          [=](double v) { return __shfl_down_sync(half, v, stride, kRows); });
      // Past either end a lane reads itself, and its coefficient is zero.
      double a = -w.lower / above.diagonal, c = -w.upper / below.diagonal;
      w = {a * above.lower, w.diagonal + a * above.upper + c * below.lower,
           c * below.upper, w.rhs + a * above.rhs + c * below.rhs};
    }
    Row other = w.map(
        [=](double v) { return __shfl_xor_sync(half, v, kRows / 2, kRows); });
    double coupling = w.lower + w.upper;
    double x =
        (w.rhs * other.diagonal - coupling * other.rhs) /
        (w.diagonal * other.diagonal - coupling * (other.lower + other.upper));

    solution[threadIdx.x] = x;
    __syncwarp(half);
    double mirrored = solution[threadIdx.x ^ (kRows - 1)];
    __syncwarp(half);
    row.rhs = x + 0.3 * x * mirrored - 0.1 * __shfl_sync(half, x, r + 3, kRows);
  }
  out[i] = row.rhs / __shfl_sync(half, row.rhs, 0, kRows);
}

int main() {
  const int n = 5;
  return CHECK_KERNEL(solve, 2, 64, 0, n * kRows, 4 * n * kRows, n);
}
