// A matrix product in which each thread keeps an 8 by 8 tile of sums, and reads shared memory in pairs.
// Each sum is added to twice in a trip. The gradient must run with the default settings.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

constexpr int Side = 64, Depth = 512, Step = 16, Tile = 8;

// in holds A, then B, each Side by Depth. out = A B'.
__global__ void product(double *out, const double *in, int depth) {
  __shared__ double2 a[Side][Step / 2], b[Side][Step / 2];
  const double2 *pairs = reinterpret_cast<const double2 *>(in);
  const int me = threadIdx.x, top = me / 8 * Tile, left = me % 8 * Tile;
  double sum[Tile][Tile] = {};
  for (int start = 0; start < depth; start += Step) {
    for (int k = 0; k < Step / 2; ++k) {
      a[me][k] = pairs[(me * depth + start) / 2 + k];
      b[me][k] = pairs[((Side + me) * depth + start) / 2 + k];
    }
    __syncthreads();
    for (int k = me; k < me + Step / 2; ++k) { // each thread starts elsewhere, to spread the banks
      double2 row[Tile];
      for (int j = 0; j < Tile; ++j)
        row[j] = b[left + j][k % (Step / 2)];
      for (int i = 0; i < Tile; ++i) {
        const double2 cell = a[top + i][k % (Step / 2)];
        for (int j = 0; j < Tile; ++j) {
          sum[i][j] += cell.x * row[j].x;
          sum[i][j] += cell.y * row[j].y;
        }
      }
    }
    __syncthreads();
  }
  for (int i = 0; i < Tile; ++i)
    for (int j = 0; j < Tile; ++j)
      out[(top + i) * Side + left + j] = sum[i][j];
}

int main() { return CHECK_KERNEL(product, 1, Side, 0, Side * Side, 2 * Side * Depth, Depth); }
