// Additions to runs of adjacent words, which the lanes of a warp make together.
#pragma once

#include "Math.h"
#include "Reduce.h"

namespace clad {

/// Whether \p holds in any of the lanes that are here together.
__device__ inline bool any_lane(bool holds) {
  return __any_sync(__activemask(), holds);
}

/// At least \p own, and the warp's greatest if the warp is whole.
template <class T> __device__ T greatest_in_warp(T own) {
  if (warp_is_whole())
#pragma unroll
    for (unsigned step = detail::WarpSize / 2; step > 0; step /= 2)
      own = detail::greater(own, __shfl_xor_sync(detail::WholeWarp, own, step));
  return own;
}

namespace detail {

/// The way out for a warp that cannot work together. It is rare, so it is a
/// loop, on a copy that leaves \p terms in their registers.
template <int Count, class T, class Term>
__device__ __forceinline__ void addEach(T *p, const Term &term) {
  Wide<T> copy[Count];
#pragma unroll
  for (int i = 0; i < Count; ++i)
    copy[i] = term(i);
  [[maybe_unused]] constexpr int copies = Count <= 4 ? Count : 1;
#pragma unroll copies
  for (int i = 0; i < Count; ++i)
    if (copy[i] != 0)
      clad::generic_add(p + i, copy[i]);
}

/// Gives each lane the whole warp's sum of values[lane % Size].
template <int Size, class T>
__device__ __forceinline__ T sumEachInWarp(T (&values)[Size]) {
  const unsigned lane = laneInWarp();
#pragma unroll
  for (int round = 0; round < 5; ++round) {
    const int half = Size >> (round + 1);
    const bool upper = lane & half;
#pragma unroll
    for (int i = 0; i < Size / 2; ++i)
      if (i < half) {
        const T low = values[i], high = values[i + half];
        values[i] = (upper ? high : low) +
                    __shfl_xor_sync(WholeWarp, upper ? low : high, half);
      }
  }
#pragma unroll
  for (unsigned step = Size; step < WarpSize; step *= 2)
    values[0] += __shfl_xor_sync(WholeWarp, values[0], step);
  return values[0];
}

} // namespace detail

/// What lanes_add may expect of the lanes' addresses.
enum class Lanes {
  /// Probably all the same.
  Agree,
  /// The same in groups, or not at all.
  Differ,
  /// Likewise, and even in different buffers, or in local variables.
  Anywhere
};

/// Adds \p terms to the words from \p offset bytes past \p base on. A lane
/// whose terms are all zero only helps. Lanes that have one address sum their
/// terms first.
template <class T, Lanes Expected, class... Terms>
__device__ __forceinline__ void lanes_add(const volatile void *base,
                                          long offset, Terms... terms) {
  using namespace detail;
  constexpr int count = sizeof...(Terms), padded = powerOfTwoFrom(count);
  constexpr bool anywhere = Expected == Lanes::Anywhere;
  Wide<T> values[padded] = {terms...};
  T *const own = field<T>(base, offset);
  bool wanted = (int(terms != 0) | ...);
  if (warp_is_whole() && !(anywhere && __any_sync(WholeWarp, is_local(base)))) {
    unsigned wanting = __ballot_sync(WholeWarp, wanted);
    if (!wanting)
      return;
    // One lane adds for another, which may have just zeroed the word, or be
    // about to read it.
    __syncwarp();
    const long long key = anywhere ? reinterpret_cast<long long>(own) : offset;
    auto keyOfFirst = [&](unsigned lanes) {
      return __shfl_sync(WholeWarp, key, __ffs(int(lanes)) - 1);
    };
    auto addAt = [&](long long at, Wide<T>(&parts)[padded]) {
      const Wide<T> sum = sumEachInWarp(parts);
      if (laneInWarp() < count && sum != 0)
        clad::atomic_add(field<T>(own, long(at - key)) + laneInWarp(), sum);
    };
    if constexpr (Expected == Lanes::Agree) {
      const long long first = keyOfFirst(wanting);
      if (__all_sync(WholeWarp, !wanted || key == first)) {
        addAt(first, values);
        return __syncwarp();
      }
    } else {
      constexpr int leastGroup = 4, mostMisses = 2;
      unsigned unasked = wanting;
#pragma unroll 1
      for (int misses = 0; unasked && misses < mostMisses;) {
        const long long first = keyOfFirst(unasked);
        const bool belongs = wanted && key == first;
        const unsigned group = __ballot_sync(WholeWarp, belongs);
        unasked &= ~group;
        if (__popc(group) < leastGroup) {
          ++misses;
          continue;
        }
        Wide<T> parts[padded];
#pragma unroll
        for (int i = 0; i < padded; ++i)
          parts[i] = belongs ? values[i] : 0;
        addAt(first, parts);
        wanting &= ~group;
        wanted &= !belongs;
      }
      if (wanting)
        clad::run_add(own, (wanted ? terms : 0)...);
      return __syncwarp();
    }
  }
  addEach<count>(own, [&](int i) { return values[i]; });
}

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
