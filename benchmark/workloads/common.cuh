// Helpers for the reference adjoints.
#pragma once

// -DSMALL picks sizes that the simulator can run, for checking results.
#ifdef SMALL
#define SIZE(full, small) (small)
#else
#define SIZE(full, small) (full)
#endif

template <class T> __device__ T warp_sum(T value) {
  for (int offset = 16; offset > 0; offset /= 2)
    value += __shfl_xor_sync(~0u, value, offset);
  return value;
}

// Adds every thread's value to *target with one atomic per block. All threads
// must call it.
template <class T> __device__ void block_add(T *target, T value) {
  __shared__ T partial[32];
  value = warp_sum(value);
  __syncthreads();
  if (threadIdx.x % 32 == 0)
    partial[threadIdx.x / 32] = value;
  __syncthreads();
  if (threadIdx.x >= 32)
    return;
  value = warp_sum(threadIdx.x < blockDim.x / 32 ? partial[threadIdx.x] : T(0));
  if (threadIdx.x == 0)
    atomicAdd(target, value);
}

// Sums each of K values over the warp, K being a power of two. Lane i gets the
// sum of values[i % K].
template <int K, class T> __device__ T warp_sums(T *values, int lane) {
#pragma unroll
  for (int half = K / 2; half > 0; half /= 2)
#pragma unroll
    for (int k = 0; k < K / 2; ++k) {
      if (k >= half)
        continue;
      const bool upper = lane & half;
      const T low = values[k], high = values[k + half];
      values[k] =
          (upper ? high : low) + __shfl_xor_sync(~0u, upper ? low : high, half);
    }
  for (int offset = K; offset < 32; offset *= 2)
    values[0] += __shfl_xor_sync(~0u, values[0], offset);
  return values[0];
}
