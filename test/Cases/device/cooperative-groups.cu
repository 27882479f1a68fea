// Layer normalisation on 16-thread cooperative_groups tiles with cg::reduce.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>

namespace cg = cooperative_groups;

constexpr int kWidth = 16;

__global__ void layerNorm(double *out, const double *in, int n) {
  cg::thread_block block = cg::this_thread_block();
  cg::thread_block_tile<kWidth> tile = cg::tiled_partition<kWidth>(block);
  int row =
      block.group_index().x * tile.meta_group_size() + tile.meta_group_rank();
  int column = tile.thread_rank();
  const double *gamma = in + n * kWidth;

  double x = in[row * kWidth + column];
  double mean = cg::reduce(tile, x, cg::plus<double>()) / kWidth;
  double centred = x - mean;
  double variance =
      cg::reduce(tile, centred * centred, cg::plus<double>()) / kWidth;
  out[row * kWidth + column] = gamma[column] * centred * rsqrt(variance + 1e-5);
}

int main() {
  const int rows = 8;
  return CHECK_KERNEL(layerNorm, 2, 64, 0, rows * kWidth, (rows + 1) * kWidth,
                      rows);
}
