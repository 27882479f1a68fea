// Softmaxes on equal logits, with each way of finding a maximum among threads.
// The libraries' operators share a tie as fmax does.

// REQUIRES: cuda
// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK-COUNT-3: PASS

#include "check.h"

#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cub/warp/warp_reduce.cuh>
#include <cuda_fp16.h>
#include <thrust/functional.h>

namespace cg = cooperative_groups;

constexpr int kWays = 11;

template <class Op>
__device__ double butterfly(double v, Op op) {
  for (int step = 16; step; step /= 2)
    v = op(v, __shfl_xor_sync(~0U, v, step));
  return v;
}

__device__ double softmax(double x, double top) {
  const double e = exp(x - top);
  return e / butterfly(e, [](double a, double b) { return a + b; });
}

__device__ int extremes[32];

__global__ void softmaxes(double *out, const double *in) {
  __shared__ double tree[32], rounds[2][32];
  const int lane = threadIdx.x;
  const double x = in[lane];
  out += lane;
  out[0] = softmax(x, butterfly(x, [](double a, double b) { return a > b ? a : b; }));
  out[32] = softmax(x, butterfly(x, [](double a, double b) { return std::max(a, b); }));
  out[64] = softmax(x, butterfly(x, thrust::maximum<double>()));
  out[96] = softmax(x, cg::reduce(cg::tiled_partition<32>(cg::this_thread_block()), x, cg::greater<double>()));
  out[128] = softmax(x, -butterfly(-x, [](double a, double b) { return min(a, b); }));

  double top = x;
  for (int step = 16; step; step /= 2)
    if (const double other = __shfl_down_sync(~0U, top, step); other > top)
      top = other;
  out[160] = softmax(x, __shfl_sync(~0U, top, 0));

  tree[lane] = x;
  for (int step = 16; step; step /= 2) {
    __syncthreads();
    if (lane < step && tree[lane + step] > tree[lane])
      tree[lane] = tree[lane + step];
  }
  __syncthreads();
  out[192] = softmax(x, tree[0]);

  rounds[0][lane] = x;
  for (int k = 0; k < 5; ++k) {
    __syncthreads();
    rounds[(k + 1) % 2][lane] = std::max(rounds[k % 2][lane], rounds[k % 2][lane ^ 1 << k]);
  }
  out[224] = softmax(x, rounds[1][lane]);

  // Online, where a sum is rescaled whenever its maximum changes.
  double sum = 1;
  top = x;
  for (int step = 16; step; step /= 2) {
    const double otherTop = __shfl_xor_sync(~0U, top, step), otherSum = __shfl_xor_sync(~0U, sum, step);
    const double both = fmax(top, otherTop);
    sum = sum * exp(top - both) + otherSum * exp(otherTop - both);
    top = both;
  }
  out[256] = exp(x - top) / sum;

  // With an index beside it, which each lane would take from its own side.
  int best = lane, worst = lane;
  double bottom = top = x;
  for (int step = 16; step; step /= 2) {
    const double otherTop = __shfl_xor_sync(~0U, top, step), otherBottom = __shfl_xor_sync(~0U, bottom, 16 / step);
    const int otherBest = __shfl_xor_sync(~0U, best, step), otherWorst = __shfl_xor_sync(~0U, worst, 16 / step);
    if (otherTop > top)
      top = otherTop, best = otherBest;
    worst = otherBottom <= bottom ? otherWorst : worst;
    bottom = otherBottom <= bottom ? otherBottom : bottom;
  }
  out[288] = softmax(x, top);
  out[320] = softmax(x, bottom);
  extremes[lane] = 32 * best + worst;
}

/// Each lane's input goes to four maxima over the warp.
__global__ void maxima(double *out, const double *in) {
  __shared__ cub::WarpReduce<double>::TempStorage room;
  const double x = in[threadIdx.x];
  __half narrow = __double2half(x), viaOperator = narrow;
  for (int step = 16; step; step /= 2) {
    narrow = __hmax(narrow, __shfl_xor_sync(~0U, narrow, step));
    const __half other = __shfl_xor_sync(~0U, viaOperator, step);
    viaOperator = other > viaOperator ? other : viaOperator;
  }
#if CUB_VERSION < 200800
  const cub::Max larger;
#else
  const cuda::maximum<> larger;
#endif
  const double all = cub::WarpReduce<double>(room).Reduce(x, larger) + __half2float(narrow) + __half2float(viaOperator) +
                     cg::reduce(cg::tiled_partition<32>(cg::this_thread_block()), x, cg::less<double>());
  if (threadIdx.x == 0)
    out[0] = all;
}

template <class Gradient>
check::Values adjointsOf(const Gradient &gradient, const check::Values &x, const check::Values &seed) {
  const check::Values zeros(32);
  check::DeviceArray<double> out(seed.data(), seed.size()), in(x.data(), 32), dOut(seed.data(), seed.size()),
      dIn(zeros.data(), 32);
  gradient.execute_kernel(1, 32, out.data, in.data, dOut.data, dIn.data);
  return dIn.read();
}

int main() {
  const check::Values seed = check::uniform(size_t(32) * kWays, -1, 1, 3), equal(32, 0.5);
  auto loss = [&](const check::Values &at) {
    check::DeviceArray<double> out(seed.data(), seed.size()), in(at.data(), 32);
    softmaxes<<<1, 32>>>(out.data, in.data);
    return check::dot(out.read(), seed);
  };
  check::Values someEqual = check::uniform(32, -1, 0, 4);
  someEqual[3] = someEqual[4] = someEqual[19] = someEqual[30] = 1;
  for (const check::Values &x : {equal, someEqual}) {
    const check::Values gradient = adjointsOf(clad::gradient(softmaxes), x, seed);
    check::compare<double>(loss, x, &gradient);
  }
  for (const double share : adjointsOf(clad::gradient(maxima), equal, {1}))
    if (share != 4.0 / 32)
      check::fail("a tie is not shared equally");
  std::puts("PASS");
}
