// A logistic gate far into saturation: expf overflows, the gate is 0, and so is its slope.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

__global__ void kernel(float *out, const float *in, int n) {
  int i = threadIdx.x;
  float logit = i % 2 ? in[i] : -100 * (1 + in[i]);
  out[i] = in[i] + 1 / (1 + expf(-logit));
}

int main() { return CHECK_KERNEL(kernel, 1, 16, 0, 16, 16, 16); }
