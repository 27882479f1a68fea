// Barriers on some trips of a loop that not all threads run to its end.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK-COUNT-2: PASS

#include "check.h"

// The bound is the same for all, but threads that return never compute it.
__global__ void afterReturn(double *out, const double *in, int n) {
  __shared__ double tile[32];
  const int i = threadIdx.x;
  if (i >= n)
    return;
  double v = in[i];
  for (int step = 0; step < int(sqrt(2.0 * n)); ++step) {
    if (step % 3 == 0) {
      tile[i] = v;
      __syncthreads();
      v += 0.5 * tile[(i + 1) % n];
      __syncthreads();
    }
    v = sin(v);
  }
  out[i] = v;
}

// Pairs of threads leave together, after different numbers of trips.
__global__ void ownTrips(double *out, const double *in, int) {
  __shared__ double tile[32];
  const int i = threadIdx.x;
  double v = in[i];
  for (int step = 0; step < 2 + i / 2 % 5; ++step) {
    for (int round = 0; round < step % 3; ++round) {
      tile[i] = v;
      __syncthreads();
      v += 0.5 * tile[i ^ 1];
      __syncthreads();
    }
    v = sin(v);
  }
  out[i] = v;
}

int main() {
  return CHECK_KERNEL(afterReturn, 1, 32, 0, 27, 27, 27) |
         CHECK_KERNEL(ownTrips, 1, 32, 0, 32, 32, 32);
}
