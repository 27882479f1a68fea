// Sums over a warp that are small matrix products.
#pragma once

#include "Math.h"
#include "WarpRuns.h"

namespace clad {

/// Adds multiples of one vector of each lane's to runs that the whole warp
/// shares. That is a small matrix product: the lanes trade their vectors once,
/// and then each sums the terms of one word. They must go on together.
template <class T, int Count> class OuterSums {
  using Sum = detail::Wide<T>;
  static constexpr int Padded = detail::powerOfTwoFrom(Count);

public:
  template <class... Factors>
  __device__ __forceinline__ explicit OuterSums(Factors... own)
      : factors{own...}, whole(warp_is_whole()) {
    if (whole)
      detail::transpose(factors);
  }

  /// `p[i] += scale * own[i]`, where zero times anything is zero.
  __device__ __forceinline__ void add(T *p, Sum scale) const {
    using namespace detail;
    if (!whole)
      return addEach<Count>(
          p, [&](int i) { return clad::times(scale, factors[i]); });
    Sum even = 0, odd = 0;
#pragma unroll
    for (int i = 0; i < Padded; i += 2) {
      even += __shfl_sync(WholeWarp, scale, i, Padded) * factors[i];
      odd += __shfl_sync(WholeWarp, scale, i + 1, Padded) * factors[i + 1];
    }
    Sum sum = even + odd;
    if (__builtin_expect(__any_sync(WholeWarp, clad::any_nan(sum)), 0))
      sum = sumWithZeros(scale);
#pragma unroll
    for (unsigned step = Padded; step < WarpSize; step *= 2)
      sum += __shfl_xor_sync(WholeWarp, sum, step);
    if (laneInWarp() < Count && sum != 0)
      clad::atomic_add(p + laneInWarp(), sum);
  }

private:
  __device__ __forceinline__ Sum sumWithZeros(Sum scale) const {
    Sum copy[Padded], sum = 0;
#pragma unroll
    for (int i = 0; i < Padded; ++i)
      copy[i] = factors[i];
#pragma unroll 1
    for (int i = 0; i < Padded; ++i)
      sum += clad::times(__shfl_sync(detail::WholeWarp, scale, i, Padded),
                         copy[i]);
    return sum;
  }

  Sum factors[Padded];
  bool whole;
};

} // namespace clad
