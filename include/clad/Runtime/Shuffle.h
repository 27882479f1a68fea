// Adjoints of the warp shuffles.
//
//   forward:  y[lane] = x[source(lane)]
//   reverse:  d_x[lane] += sum of d_y[reader] where source(reader) == lane
//
// Each function returns that sum. Uniform says that the operand and the width
// are the same on all lanes, so that a lane can work out who read from it.
#pragma once

#include "Warp.h"

namespace clad {
namespace detail {

__device__ inline unsigned liveLanes(unsigned mask) {
  return mask & firstLanes(lanesInWarp());
}

/// Any pattern: each lane in turn says where it read from.
template <class T>
__device__ T scatterToSources(unsigned live, T d, unsigned source) {
  const unsigned lane = laneInWarp();
  T sum = T();
  for (unsigned rest = live; rest; rest &= rest - 1) {
    const int reader = __ffs(int(rest)) - 1;
    const unsigned readFrom = __shfl_sync(live, source, reader);
    const T adjoint = __shfl_sync(live, d, reader);
    if (readFrom == lane)
      sum += adjoint;
  }
  return sum;
}

/// For patterns in which only \p reader, and the lane itself, may have read
/// from this lane.
template <bool Uniform, class T, class Source>
__device__ T permutationPullback(unsigned mask, T d, unsigned reader,
                                 Source source) {
  const unsigned live = liveLanes(mask), lane = laneInWarp();
  if constexpr (Uniform) {
    const bool wasRead = reader < WarpSize && reader != lane &&
                         (live >> reader & 1) && source(reader) == lane;
    const T other = __shfl_sync(live, d, wasRead ? reader : lane);
    if (source(lane) == lane)
      return wasRead ? d + other : d;
    return wasRead ? other : T();
  } else {
    return scatterToSources(live, d, source(lane));
  }
}

/// Gives each live lane the sum over the live lanes of its segment.
template <class T>
__device__ T sumInSegment(unsigned live, T d, unsigned width) {
  if (live == WholeWarp) {
    for (unsigned step = width / 2; step > 0; step /= 2)
      d += __shfl_xor_sync(WholeWarp, d, step);
    return d;
  }
  // The members form a list with gaps, which pointer jumping sums. A lane that
  // has reached the end points to itself.
  const unsigned lane = laneInWarp();
  const unsigned members = live & firstLanes(width) << (lane & ~(width - 1));
  const unsigned above = members & ~firstLanes(lane + 1);
  unsigned next = above ? __ffs(int(above)) - 1 : lane;
  for (unsigned step = 1; step < width; step *= 2) {
    const T other = __shfl_sync(live, d, next);
    const unsigned afterNext = __shfl_sync(live, next, next);
    if (next != lane)
      d += other;
    next = afterNext == next ? lane : afterNext;
  }
  return __shfl_sync(live, d, __ffs(int(members)) - 1);
}

} // namespace detail

template <bool Uniform, class T>
__device__ T shfl_pullback(unsigned mask, T d, int srcLane, int width = 32) {
  const unsigned live = detail::liveLanes(mask), lane = detail::laneInWarp();
  const unsigned within = unsigned(width) - 1;
  const unsigned source = (lane & ~within) | (unsigned(srcLane) & within);
  if constexpr (Uniform) {
    const T sum = detail::sumInSegment(live, d, width);
    return source == lane ? sum : T();
  } else {
    return detail::scatterToSources(live, d, source);
  }
}

// Like the hardware, the next three use five bits of their operand.

template <bool Uniform, class T>
__device__ T shfl_up_pullback(unsigned mask, T d, unsigned delta,
                              int width = 32) {
  const unsigned within = unsigned(width) - 1, by = delta % detail::WarpSize;
  return detail::permutationPullback<Uniform>(
      mask, d, detail::laneInWarp() + by,
      [=](unsigned lane) { return (lane & within) >= by ? lane - by : lane; });
}

template <bool Uniform, class T>
__device__ T shfl_down_pullback(unsigned mask, T d, unsigned delta,
                                int width = 32) {
  const unsigned within = unsigned(width) - 1, by = delta % detail::WarpSize;
  return detail::permutationPullback<Uniform>(
      mask, d, detail::laneInWarp() - by, [=](unsigned lane) {
        return (lane & within) + by <= within ? lane + by : lane;
      });
}

/// A lane may read from an earlier segment, but not from a later one.
template <bool Uniform, class T>
__device__ T shfl_xor_pullback(unsigned mask, T d, int laneMask,
                               int width = 32) {
  const unsigned within = unsigned(width) - 1;
  const unsigned flip = unsigned(laneMask) % detail::WarpSize;
  return detail::permutationPullback<Uniform>(
      mask, d, detail::laneInWarp() ^ flip, [=](unsigned lane) {
        return (lane ^ flip) <= (lane | within) ? lane ^ flip : lane;
      });
}

} // namespace clad
