// A sum built in a loop with a run-time bound is a factor afterwards; a
// conditional reads one element on both sides.

// RUN: %build %s -o %t
// RUN: %run CUCLAD_SIM_SEED=1 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=2 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=3 %t | FileCheck %s
// CHECK: PASS

#include "check.h"

__global__ void scaled_sum(double *out, const double *in, int n) {
  int i = threadIdx.x;
  double factor = sin(in[i]), sum = 5;
  for (int k = 0; k < n; ++k)
    sum += in[k] * in[k];
  out[i] = sum * factor + (i % 2 ? in[i] / in[0] : in[i]);
}

int main() { return CHECK_KERNEL(scaled_sum, 1, 24, 0, 24, 24, 7); }
