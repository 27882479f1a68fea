// A state-space layer as a scan of affine maps, with 1024 threads and 48 KB of
// dynamic shared memory carved into arrays.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

constexpr int kThreads = 1024, kItems = 2;

struct Affine {
  double scale = 1, shift = 0;
  __device__ Affine after(const Affine &first) const {
    return {scale * first.scale, fma(scale, first.shift, shift)};
  }
};

__device__ Affine warpScan(Affine map) {
#pragma unroll
  for (int delta = 1; delta < 32; delta *= 2) {
    Affine before{__shfl_up_sync(~0u, map.scale, delta),
                  __shfl_up_sync(~0u, map.shift, delta)};
    if (threadIdx.x % 32 >= delta)
      map = map.after(before);
  }
  return map;
}

__global__ void selectiveScan(double *out, const double *in, int n) {
  extern __shared__ double arena[];
  Affine *items = reinterpret_cast<Affine *>(arena);
  Affine *totals = items + kThreads * kItems;
  const int tid = threadIdx.x, warp = tid >> 5;

  for (int t = tid; t < kThreads * kItems; t += kThreads) {
    double dt = t < n ? 0.02 * log1p(exp(in[n + t])) : 0;
    items[t] = {exp(-dt * in[2 * n]), t < n ? dt * in[t] : 0};
  }
  __syncthreads();

  Affine *const mine = items + tid * kItems;
  for (Affine *p = mine + 1; p != mine + kItems; ++p)
    *p = p->after(p[-1]);
  totals[tid] = warpScan(mine[kItems - 1]);
  __syncthreads();
  if (warp == 0) {
    Affine &last = totals[32 * tid + 31];
    last = warpScan(last);
  }
  __syncthreads();

  Affine prefix;
  if (tid % 32)
    prefix = totals[tid - 1];
  if (warp)
    prefix = prefix.after(totals[32 * warp - 1]);
  for (int k = 0, t = tid * kItems; k < kItems && t < n; ++k, ++t)
    out[t] *= mine[k].after(prefix).shift;
}

int main() {
  const int n = 2000;
  return CHECK_KERNEL(selectiveScan, 1, kThreads, 48 * 1024, n, 2 * n + 1, n);
}
