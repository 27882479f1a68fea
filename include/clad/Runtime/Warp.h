// Where a thread is in its block and warp, for blocks of any shape.
#pragma once

#include "Config.h"

namespace clad {

/// Keeps ptxas from assuming that the warp is whole from here on. No thread
/// sleeps: it is enough that ptxas cannot tell.
__device__ inline void expect_divergence() {
#if __CUDA_ARCH__ >= 700
  asm volatile("{ .reg .pred p; setp.eq.u32 p, %0, %1; @p nanosleep.u32 0; }"
               :
               : "r"(threadIdx.x), "r"(blockDim.x));
#endif
}

/// Zero, though no compiler can tell.
__device__ inline int hidden_zero() { return int(blockIdx.z >= gridDim.z); }

namespace detail {

inline constexpr unsigned WarpSize = 32, WholeWarp = ~0U;

/// For a thread that waits for another block.
__device__ inline void pause() {
#if __CUDA_ARCH__ >= 700
  __nanosleep(50'000);
#endif
}

__device__ inline unsigned threadInBlock() {
  return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
}

__device__ inline unsigned threadsPerBlock() {
  return blockDim.x * blockDim.y * blockDim.z;
}

__device__ inline unsigned laneInWarp() { return threadInBlock() % WarpSize; }

/// The last warp of a block may be short.
__device__ inline unsigned lanesInWarp() {
  return lesser(threadsPerBlock() - threadInBlock() / WarpSize * WarpSize,
                WarpSize);
}

/// The mask of lanes 0 to count - 1, for a count from 1 to 32.
__device__ inline unsigned firstLanes(unsigned count) {
  return WholeWarp >> (WarpSize - count);
}

} // namespace detail
} // namespace clad
