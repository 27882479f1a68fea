// Helpers for the reference adjoints.
#pragma once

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
