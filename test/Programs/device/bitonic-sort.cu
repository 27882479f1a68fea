// A Wasserstein distance by bitonic sort of key-value pairs: shared memory
// across warps, and xor shuffles within them.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

constexpr int kSize = 64;

struct Sample {
  double key, weight;
  __device__ bool operator<(const Sample &other) const {
    return key < other.key;
  }
};

__device__ Sample shuffleXor(const Sample &s, int mask) {
  return {__shfl_xor_sync(0xffffffffu, s.key, mask),
          __shfl_xor_sync(0xffffffffu, s.weight, mask)};
}

template <class T, class Less>
__device__ void sortBlock(T &mine, Less less) {
  __shared__ T staged[kSize];
  const unsigned tid = threadIdx.x;
  for (unsigned size = 2; size <= kSize; size <<= 1)
    for (unsigned stride = size / 2; stride > 0; stride >>= 1) {
      T other;
      if (stride >= warpSize) {
        staged[tid] = mine;
        __syncthreads();
        other = staged[tid ^ stride];
        __syncthreads();
      } else {
        other = shuffleXor(mine, stride);
      }
      bool keepLow = ((tid & size) == 0) == ((tid & stride) == 0);
      const T &kept =
          (keepLow ? less(other, mine) : less(mine, other)) ? other : mine;
      mine = kept;
    }
}

__global__ void wasserstein(double *out, const double *in, int n) {
  int i = threadIdx.x;
  Sample sides[2];
  for (int side = 0; side < 2; ++side) {
    const double *p = in + 2 * (side * n + i % n);
    sides[side] = i < n ? Sample{10 * p[0], p[1]} : Sample{INFINITY, 0};
    sortBlock(sides[side], [](const auto &a, const auto &b) { return a < b; });
  }
  if (i >= n)
    return;
  double gap = sides[0].key - sides[1].key;
  out[i] = sides[0].key;
  atomicAdd(out + n, sides[0].weight * sides[1].weight * gap * gap);
}

int main() {
  const int n = 41;
  return CHECK_KERNEL(wasserstein, 1, kSize, 0, n + 1, 4 * n, n);
}
