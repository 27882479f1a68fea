// cub::BlockReduce::Sum, whose result only thread 0 holds.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

#include <cub/block/block_reduce.cuh>

constexpr int kThreads = 96;

__global__ void distanceToQuery(double *out, const double *in, int n) {
  using BlockReduce = cub::BlockReduce<double, kThreads>;
  __shared__ typename BlockReduce::TempStorage storage;
  const double *query = in;
  const double *row = in + (blockIdx.x + 1) * n;

  double partial = 0.0;
  for (int j = threadIdx.x; j < n; j += kThreads) {
    double difference = row[j] - query[j];
    partial += difference * difference;
  }
  double total = BlockReduce(storage).Sum(partial);
  if (threadIdx.x == 0)
    out[blockIdx.x] = sqrt(total);
}

int main() {
  const int rows = 4, n = 130;
  return CHECK_KERNEL(distanceToQuery, rows, kThreads, 0, rows, (rows + 1) * n,
                      n);
}
