// cg::reduce merges a mean and a variance, with a plain function as its operator.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
namespace cg = cooperative_groups;

struct Moments {
  double mean, variance;
};

__device__ Moments merge(Moments a, Moments b) { // both cover equally many values
  const double gap = (a.mean - b.mean) / 2;
  return {(a.mean + b.mean) / 2, (a.variance + b.variance) / 2 + gap * gap};
}

__global__ void standardise(double *out, const double *in, int) {
  auto tile = cg::tiled_partition<32>(cg::this_thread_block());
  const Moments all = cg::reduce(tile, Moments{in[threadIdx.x], 0}, merge);
  out[threadIdx.x] = (in[threadIdx.x] - all.mean) * rsqrt(all.variance);
}

int main() { return CHECK_KERNEL(standardise, 1, 32, 0, 32, 32, 32); }
