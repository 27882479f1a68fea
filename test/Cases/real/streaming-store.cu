// The stores with cache hints, and min and max on the host, all of which nvcc declares.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

__global__ void square(float *out, const float *in, int n) {
  int i = threadIdx.x;
  float v = __ldcs(in + i);
  __stcs(out + i, v * v);
  __stcg(out + n + i, sinf(v));
  __stwb(out + 2 * n + i, 1 / v);
}

int main() {
  const size_t n = max(size_t(32), size_t(8));
  return CHECK_KERNEL(square, 1, n, 0, 3 * n, n, n);
}
