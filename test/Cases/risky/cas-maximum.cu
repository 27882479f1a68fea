// A floating-point maximum built from a compare-and-swap loop on the value's
// bits.

// RUN: %build %s -o %t
// RUN: %run CUCLAD_SIM_SEED=1 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=2 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=3 %t | FileCheck %s
// CHECK: PASS

#include "check.h"

__device__ void atomic_max(double *slot, double value) {
  auto *bits = reinterpret_cast<unsigned long long *>(slot);
  unsigned long long seen = *bits, expected;
  do {
    expected = seen;
    seen = atomicCAS(
        bits, expected,
        __double_as_longlong(fmax(value, __longlong_as_double(expected))));
  } while (seen != expected);
}

__global__ void largest(double *out, const double *in, int n) {
  atomic_max(out + threadIdx.x % 4,
             in[threadIdx.x] * in[n - 1 - threadIdx.x] + 0.01 * threadIdx.x);
}

int main() { return CHECK_KERNEL(largest, 1, 64, 0, 4, 64, 64); }
