// Additions to runs of adjacent words, which the lanes of a warp make together.
#pragma once

#include "Reduce.h"
#include "VectorAtomics.h"

namespace clad {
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

/// In each group of Size lanes, lane i gets the values[i] of all in turn.
template <int Size, class T>
__device__ __forceinline__ void transpose(T (&values)[Size]) {
  const unsigned lane = laneInWarp();
#pragma unroll
  for (int step = 1; step < Size; step *= 2)
#pragma unroll
    for (int i = 0; i < Size; ++i)
      if (!(i & step)) {
        const bool upper = lane & step;
        const T low = values[i], high = values[i + step];
        const T got = __shfl_xor_sync(WholeWarp, upper ? low : high, step);
        values[i] = upper ? got : low;
        values[i + step] = upper ? high : got;
      }
}

/// The whole warp transposes its terms, eight at a time, so that adjacent
/// lanes add to adjacent words.
template <int First = 0, class T, int Count>
__device__ __forceinline__ void addTransposed(T *p,
                                              const Wide<T> (&terms)[Count]) {
  constexpr int count = Count - First < 8 ? Count - First : 8;
  constexpr int padded = powerOfTwoFrom(count);
  Wide<T> values[padded] = {};
#pragma unroll
  for (int i = 0; i < count; ++i)
    values[i] = terms[First + i];
  transpose(values);
  const unsigned word = laneInWarp() % padded;
  const auto own = reinterpret_cast<long long>(p);
#pragma unroll
  for (int i = 0; i < padded; ++i) {
    // As an offset from p, the compiler still knows which memory it is in.
    T *run = field<T>(p, long(__shfl_sync(WholeWarp, own, i, padded) - own));
    if (word < count && values[i] != 0)
      clad::atomic_add(run + First + word, values[i]);
  }
  if constexpr (First + count < Count)
    addTransposed<First + count>(p, terms);
}

/// Adds the runs of \p lanes in few trips to memory. The whole warp calls this,
/// and the other lanes' terms are zero.
template <class T, int Count>
__device__ __forceinline__ void addRuns(T *p, const Wide<T> (&terms)[Count],
                                        unsigned lanes) {
  const bool wanted = lanes >> laneInWarp() & 1;
  constexpr int fewLanes = 8;
  if (Count == 1 || __popc(lanes) <= fewLanes ||
      (hasVectorAtomics<T, Count> &&
       __all_sync(WholeWarp, !wanted || isVector<Count>(p)))) {
    if (wanted)
      addWords(p, terms);
  } else {
    addTransposed(p, terms);
  }
}

} // namespace detail

/// `p[0] += terms[0]`, `p[1] += terms[1]` and so on, under any divergence.
template <class T, class... Terms>
__device__ __forceinline__ void run_add(T *p, Terms... terms) {
  using namespace detail;
  const Wide<T> values[] = {terms...};
  const bool wanted = (int(terms != 0) | ...);
  if (warp_is_whole())
    addRuns(p, values, __ballot_sync(WholeWarp, wanted));
  else if (wanted)
    addWords(p, values);
}

/// The same as run_add, for runs that probably start one word apart in adjacent
/// lanes. Each lane then sums the terms for one word.
template <class T, class... Terms>
__device__ __forceinline__ void stencil_add(T *p, Terms... terms) {
  using namespace detail;
  constexpr int count = sizeof...(Terms), middle = count / 2;
  const Wide<T> values[count] = {terms...};
  const int lane = int(laneInWarp());
  const auto start = reinterpret_cast<size_t>(p) - lane * sizeof(T);
  const bool inOrder =
      warp_is_whole() &&
      __all_sync(WholeWarp, __shfl_sync(WholeWarp, start, 0) == start);
  if (!inOrder) {
#pragma unroll
    for (int i = 0; i < count; ++i)
      clad::atomic_add(p + i, values[i]);
    return;
  }
  // One lane adds for another, which may have just zeroed the word, or be about
  // to read it.
  __syncwarp();
  // Terms that wrap around the warp belong to the words just beyond its ends.
  Wide<T> own = values[middle], beyond = 0;
#pragma unroll
  for (int i = 0; i < count; ++i)
    if (i != middle) {
      const int source = lane + middle - i;
      const Wide<T> term = __shfl_sync(WholeWarp, values[i], source & 31);
      const bool wraps = unsigned(source) >= WarpSize;
      own += wraps ? 0 : term;
      beyond += wraps ? term : 0;
    }
  clad::atomic_add(p + middle, own);
  if (lane < count - 1 - middle || lane >= 32 - middle)
    clad::atomic_add(p + middle + (lane < 16 ? 32 : -32), beyond);
  __syncwarp();
}

} // namespace clad
