// Pointer arithmetic, swapped pointers, and one pointer passed as two
// arguments.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

constexpr int kLength = 5;

__device__ void multiplyAdd(double *result, const double *a, const double *b) {
  for (const double *end = a + kLength; a != end; ++a, ++b)
    *result++ = 0.4 * *a * *b + 0.3;
}

__device__ void blur(double *result, const double *source) {
  for (int k = 0; k < kLength; ++k)
    result[k] = 0.7 * source[k] + 0.3 * source[(k + 1) % kLength];
}

__global__ void relax(double *out, const double *in, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  in += i * kLength;
  out += i * kLength;

  double ping[kLength], pong[kLength];
  double *current = ping, *next = pong;
  multiplyAdd(current, in, in);
  for (int pass = 0; pass < n; ++pass) {
    blur(next, current);
    multiplyAdd(next, next, in);
    double *held = current;
    current = next;
    next = held;
  }
  multiplyAdd(current, current, current);
  multiplyAdd(out, out, current);
}

int main() {
  const int threads = 64;
  return CHECK_KERNEL(relax, 2, 32, 0, threads * kLength, threads * kLength, 3);
}
