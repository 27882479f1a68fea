// A value passes through inline PTX.

// RUN: %build %s -o %t
// RUN: %run CUCLAD_SIM_SEED=1 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=2 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=3 %t | FileCheck %s
// CHECK: PASS

#include "check.h"

__global__ void square(double *out, const double *in, int) {
  double y;
  asm("mul.f64 %0, %1, %1;" : "=d"(y) : "d"(in[threadIdx.x]));
  out[threadIdx.x] = y + in[threadIdx.x];
}

int main() { return CHECK_KERNEL(square, 1, 8, 0, 8, 8, 0); }
