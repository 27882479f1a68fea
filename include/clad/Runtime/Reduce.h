// Additions to an address that a whole warp or block shares.
#pragma once

#include "Atomics.h"
#include "Warp.h"

namespace clad {
namespace detail {

/// Lanes 0 to lanes - 1 call this, and lane 0 gets their sum.
template <class T> __device__ T sumInWarp(T v, unsigned lanes) {
  if (lanes == WarpSize) {
#pragma unroll
    for (unsigned step = WarpSize / 2; step > 0; step /= 2)
      v += __shfl_down_sync(WholeWarp, v, step);
    return v;
  }
  const unsigned lane = laneInWarp();
  for (unsigned step = 1; step < lanes; step *= 2) {
    const bool exists = lane + step < lanes;
    const T other =
        __shfl_sync(firstLanes(lanes), v, exists ? lane + step : lane);
    if (exists)
      v += other;
  }
  return v;
}

/// A cell for each warp. Not a template, so that all types share the 256 bytes.
__device__ inline void *warpCells() {
  __shared__ __align__(8) unsigned char cells[WarpSize * 8];
  return cells;
}

} // namespace detail

/// `*p += v`, under any divergence; one atomic if the whole warp has the same
/// p.
template <class T> __device__ void warp_add(T *p, detail::Wide<T> v) {
  using namespace detail;
  if (__activemask() == WholeWarp) {
    const auto address = reinterpret_cast<unsigned long long>(p);
    if (__all_sync(WholeWarp, __shfl_sync(WholeWarp, address, 0) == address)) {
      v = sumInWarp(v, WarpSize);
      if (laneInWarp() != 0)
        return;
    }
  }
  clad::atomic_add(p, v);
}

/// `*p += v`, called by all threads of the block with the same p. If the sum is
/// zero, p need not be valid.
template <class T> __device__ void block_add(T *p, detail::Wide<T> v) {
  using namespace detail;
  static_assert(sizeof(T) <= 8);
  const unsigned thread = threadInBlock();
  const unsigned warps = (threadsPerBlock() + WarpSize - 1) / WarpSize;
  v = sumInWarp(v, lanesInWarp());
  if (warps > 1) {
    auto *cells = static_cast<Wide<T> *>(warpCells());
    // For the readers of an earlier call. Waiting here and not at the end lets
    // the other warps leave the kernel.
    __syncthreads();
    if (thread % WarpSize == 0)
      cells[thread / WarpSize] = v;
    __syncthreads();
    if (thread < WarpSize)
      v = sumInWarp(thread < warps ? cells[thread] : Wide<T>(), WarpSize);
  }
  if (thread == 0 && v != Wide<T>())
    clad::atomic_add(p, v);
}

/// All threads of the block call this. The barrier after it is the caller's.
__device__ inline void zero_shared(void *p, size_t bytes) {
  const unsigned thread = detail::threadInBlock();
  const unsigned threads = detail::threadsPerBlock(), size = unsigned(bytes);
  const unsigned words = reinterpret_cast<size_t>(p) % 4 == 0 ? size / 4 : 0;
  char *base = static_cast<char *>(p);
  // The words will be read as floats or doubles.
  using Word __attribute__((may_alias)) = unsigned;
  for (unsigned i = thread; i < words; i += threads)
    reinterpret_cast<Word *>(base)[i] = 0;
  for (unsigned i = 4 * words + thread; i < size; i += threads)
    base[i] = 0;
}

} // namespace clad
