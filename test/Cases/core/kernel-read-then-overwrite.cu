// A global value is a factor and is then overwritten; a loop adds straight into
// global memory.

// RUN: %build %s -o %t
// RUN: %run CUCLAD_SIM_SEED=1 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=2 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=3 %t | FileCheck %s
// CHECK: PASS

#include "check.h"

__global__ void update(double *out, const double *in, int n) {
  int i = threadIdx.x;
  out[2 * i] = in[i] * out[2 * i + 1];
  out[2 * i + 1] += 100;
  for (int k = 0; k < n; ++k)
    out[2 * i] += in[k];
}

int main() { return CHECK_KERNEL(update, 1, 5, 0, 10, 5, 3); }
