// CUB's block and warp reductions and scans, with sums, an operator of the
// user's, arrays, partial counts and a struct; and cooperative groups on one.

// REQUIRES: cuda
// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK-COUNT-4: PASS

#include "check.h"

#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <cub/warp/warp_scan.cuh>

namespace cg = cooperative_groups;

constexpr int kThreads = 64;

struct Moments {
  double mean, squares;
  int count;
};

struct Merge {
  __device__ Moments operator()(const Moments &a, const Moments &b) const {
    double gap = b.mean - a.mean, share = double(b.count) / (a.count + b.count);
    return {a.mean + gap * share, a.squares + b.squares + gap * gap * a.count * share, a.count + b.count};
  }
};

struct Larger {
  __device__ double operator()(double a, double b) const { return fmax(a, b); }
};

__global__ void reductions(double *out, const double *in, int n) {
  using Plain = cub::BlockReduce<double, kThreads>;
  using Raking = cub::BlockReduce<double, kThreads, cub::BLOCK_REDUCE_RAKING>;
  using OfMoments = cub::BlockReduce<Moments, kThreads>;
  __shared__ Plain::TempStorage plain;
  __shared__ Raking::TempStorage raking;
  __shared__ OfMoments::TempStorage moments;
  int i = threadIdx.x;
  double items[2] = {in[i] * in[i], sin(in[kThreads + i])};
  double sum = Plain(plain).Sum(items);
  __syncthreads();
  double some = Plain(plain).Sum(items[0], n);
  double most = Raking(raking).Reduce(items[0], Larger());
  Moments all = OfMoments(moments).Reduce({in[i], 0, 1}, Merge());
  if (i == 0)
    out[0] = sum * some + most, out[1] = all.mean * all.squares;
}

__global__ void scans(double *out, const double *in, int) {
  using Raking = cub::BlockScan<double, kThreads>;
  using ByWarps = cub::BlockScan<double, kThreads, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ union {
    Raking::TempStorage raking;
    ByWarps::TempStorage byWarps;
  } storage;
  int i = threadIdx.x;
  double before, total, items[2] = {in[i], cos(in[kThreads + i])};
  Raking(storage.raking).ExclusiveSum(in[i] * in[i], before, total);
  __syncthreads();
  ByWarps(storage.byWarps).InclusiveSum(items, items);
  out[i] = before / total * items[0] + items[1];
}

__global__ void warps(double *out, const double *in, int) {
  __shared__ cub::WarpReduce<double, 16>::TempStorage reduce[kThreads / 16];
  __shared__ cub::WarpScan<double>::TempStorage scan[kThreads / 32];
  int i = threadIdx.x;
  double sum = cub::WarpReduce<double, 16>(reduce[i / 16]).Sum(in[i] * in[i]), product;
  cub::WarpScan<double>(scan[i / 32]).ExclusiveScan(in[kThreads + i], product, 1.0, [](double a, double b) { return a * b; });
  out[i] = (i % 16 == 0 ? sum : in[i]) * product;
}

__global__ void groups(double *out, const double *in, int) {
  auto tile = cg::tiled_partition<8>(cg::this_thread_block());
  int i = threadIdx.x;
  Moments all = cg::reduce(tile, Moments{in[i], 0, 1}, Merge());
  out[i] = all.squares * cg::inclusive_scan(tile, in[kThreads + i]) + tile.shfl_xor(all, 1).mean;
}

int main() {
  CHECK_KERNEL(reductions, 1, kThreads, 0, 2, 2 * kThreads, 41);
  CHECK_KERNEL(scans, 1, kThreads, 0, kThreads, 2 * kThreads, 0);
  CHECK_KERNEL(warps, 1, kThreads, 0, kThreads, 2 * kThreads, 0);
  return CHECK_KERNEL(groups, 1, kThreads, 0, kThreads, 2 * kThreads, 0);
}
