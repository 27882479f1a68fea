// Batched conjugate gradients, one system to each cooperative_groups tile, with
// tile shuffles, votes and reductions in a loop that ends by convergence.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>

namespace cg = cooperative_groups;

constexpr int kSize = 8;

template <class Tile>
struct Operator {
  Tile tile;
  double reaction, conductance;
  __device__ double operator()(double u) const {
    double flow = conductance * (tile.shfl_down(u, 1) - u);
    double inflow = tile.shfl_up(flow, 1);
    return reaction * u - flow + (tile.thread_rank() ? inflow : 0) +
           0.1 * (u - tile.shfl_xor(u, kSize - 1));
  }
};

template <class Tile>
__device__ double dot(const Tile &tile, double a, double b) {
  return cg::reduce(tile, a * b, cg::plus<double>());
}

__device__ double groupSum(cg::thread_group group, double *scratch,
                           double value) {
  const int rank = group.thread_rank();
  for (int half = group.size() / 2; half > 0; half /= 2) {
    scratch[rank] = value;
    group.sync();
    if (rank < half)
      value += scratch[rank + half];
    group.sync();
  }
  return value;
}

__global__ void solve(double *out, const double *in, int n) {
  __shared__ double scratch[32];
  cg::thread_block block = cg::this_thread_block();
  auto tile = cg::tiled_partition<kSize>(cg::tiled_partition<32>(block));
  const int i = cg::this_grid().thread_rank();
  double x = 0;
  if (i < n) {
    Operator<decltype(tile)> apply{tile, 2 * in[i], 0.3 * in[n + i]};
    double r = in[2 * n + i], p = r, rr = dot(tile, r, r);
    for (int iteration = 0; iteration < kSize && tile.any(fabs(r) > 1e-2);
         ++iteration) {
      double q = apply(p), alpha = rr / dot(tile, p, q);
      x += alpha * p;
      r -= alpha * q;
      double previous = rr;
      rr = dot(tile, r, r);
      p = r + rr / previous * p;
    }
    out[i] = (x - tile.shfl(x, 0)) / cg::reduce(tile, x, cg::greater<double>());
  }
  cg::sync(block);
  double energy = groupSum(block, scratch, x * x);
  if (block.thread_rank() == 0)
    atomicAdd(out + n, energy);
}

int main() {
  const int n = 7 * kSize;
  return CHECK_KERNEL(solve, 2, 32, 0, n + 1, 3 * n, n);
}
