// Causal attention with an online softmax: key and value tiles in dynamic
// shared memory, and eight lanes to a query.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

constexpr int kDim = 16, kTile = 8, kLanes = 8;

template <int Width, class T>
__device__ __forceinline__ T groupSum(T x) {
#pragma unroll
  for (int offset = Width / 2; offset > 0; offset /= 2)
    x += __shfl_xor_sync(0xffffffffu, x, offset, Width);
  return x;
}

template <class T, bool Causal>
__global__ void __launch_bounds__(64, 2)
    attention(T *__restrict__ out, const T *__restrict__ in, int n) {
  extern __shared__ __align__(16) unsigned char storage[];
  T *keys = reinterpret_cast<T *>(storage);
  T *values = keys + kTile * kDim;
  constexpr int kPerLane = kDim / kLanes;
  const T *q = in, *k = q + n * kDim, *v = k + n * kDim;
  const int row = blockIdx.x * blockDim.y + threadIdx.y;
  const int tid = threadIdx.y * kLanes + threadIdx.x;

  T query[kPerLane], sum[kPerLane] = {};
#pragma unroll
  for (int d = 0; d < kPerLane; ++d)
    query[d] = row < n ? q[row * kDim + threadIdx.x * kPerLane + d] : T(0);

  T peak = -INFINITY, mass = 0;
  for (int start = 0; start < n; start += kTile) {
    if constexpr (Causal)
      if (start >= (blockIdx.x + 1) * blockDim.y)
        break;
    __syncthreads();
    for (int e = tid; e < kTile * kDim; e += kLanes * blockDim.y) {
      bool inside = start + e / kDim < n;
      keys[e] = inside ? k[start * kDim + e] : T(0);
      values[e] = inside ? v[start * kDim + e] : T(0);
    }
    __syncthreads();

    T score[kTile], newPeak = peak;
    for (int j = 0; j < kTile; ++j) {
      T partial = 0;
      for (int d = 0; d < kPerLane; ++d)
        partial += query[d] * keys[j * kDim + threadIdx.x * kPerLane + d];
      score[j] = groupSum<kLanes>(partial) * rsqrt(T(kDim));
      if (start + j >= n || (Causal && start + j > row))
        score[j] = -INFINITY;
      newPeak = max(newPeak, score[j]);
    }
    T rescale = exp(peak - newPeak);
    mass *= rescale;
    for (T &s : sum)
      s *= rescale;
    for (int j = 0; j < kTile; ++j) {
      T p = exp(score[j] - newPeak);
      mass += p;
      for (int d = 0; d < kPerLane; ++d)
        sum[d] += p * values[j * kDim + threadIdx.x * kPerLane + d];
    }
    peak = newPeak;
  }
  if (row < n)
    for (int d = 0; d < kPerLane; ++d)
      out[row * kDim + threadIdx.x * kPerLane + d] = sum[d] / mass;
}

int main() {
  const int n = 13;
  return CHECK_KERNEL((attention<double, true>), 2, dim3(kLanes, 8),
                      2 * kTile * kDim * sizeof(double), n * kDim, 3 * n * kDim,
                      n);
}
