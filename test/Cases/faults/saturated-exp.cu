// A logistic function as it is usually written. Far out the exponential overflows and the value is a clean
// zero, as the slope should be.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

__global__ void gate(float *out, const float *in, int n) {
  int i = threadIdx.x;
  if (i >= n)
    return;
  float logit = i % 4 ? in[i] : -250 * in[i];
  out[i] = in[n] / (1 + expf(-logit));
}

int main() { return CHECK_KERNEL(gate, 1, 32, 0, 16, 17, 16); }
