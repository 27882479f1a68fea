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

__device__ inline bool warp_is_whole() {
  return __activemask() == detail::WholeWarp;
}

namespace detail {

__device__ constexpr int powerOfTwoFrom(int n) {
  return n <= 1 ? 1 : 2 * powerOfTwoFrom((n + 1) / 2);
}

template <class T> struct WordSum {
  T sum;
  /// Which of the sums it is, or -1 if another lane has that.
  int word;
};

/// Each exchange halves the number of sums that a lane works on.
template <int Step, int Count, class T>
__device__ __forceinline__ WordSum<T> sumHalves(const T (&values)[Count],
                                                const int (&words)[Count]) {
  if constexpr (Step == 0) {
    return {values[0], words[0]};
  } else {
    constexpr int half = (Count + 1) / 2;
    const bool upper = laneInWarp() & Step;
    T kept[half];
    int keptWords[half];
#pragma unroll
    for (int i = 0; i < half; ++i) {
      const bool isPaired = i + half < Count;
      const int j = isPaired ? i + half : i, word = words[i], other = words[j];
      const T low = values[i], high = values[j];
      kept[i] = (upper ? high : low) +
                __shfl_xor_sync(WholeWarp, upper ? low : high, Step);
      keptWords[i] = !upper ? word : isPaired ? other : -1;
    }
    return sumHalves<Step / 2>(kept, keptWords);
  }
}

/// Sums each of \p values over the whole warp, and gives it to one lane.
template <int Count, class T>
__device__ __forceinline__ WordSum<T> sumEachInWarp(const T (&values)[Count]) {
  static_assert(Count <= WarpSize);
  int words[Count];
#pragma unroll
  for (int i = 0; i < Count; ++i)
    words[i] = i;
  return sumHalves<WarpSize / 2>(values, words);
}

template <class T> __device__ void spread(T **, Wide<T> *) {}
template <class T, class... More>
__device__ void spread(T **places, Wide<T> *values, volatile Plain<T> *p,
                       Wide<T> v, More... more) {
  *places = const_cast<T *>(p);
  *values = v;
  spread(places + 1, values + 1, more...);
}

} // namespace detail

/// warp_add for a warp whose lanes go on together from the constructor to the
/// flush, and have the same addresses in each call of add.
template <class T> class WarpSums {
  using Sum = detail::Wide<T>;

public:
  __device__ WarpSums() : whole(warp_is_whole()) {}

  /// Takes pairs of an address and a term, which goes \p offset elements on.
  /// Each exchange halves the number of sums that a lane works on. The lanes
  /// that end with the same total take turns to hold one, so that one atomic
  /// serves several calls.
  template <class... Pairs>
  __device__ __forceinline__ void add(long offset, Pairs... pairs) {
    using namespace detail;
    constexpr int count = sizeof...(Pairs) / 2, padded = powerOfTwoFrom(count);
    constexpr unsigned turns = WarpSize / padded;
    T *places[padded] = {};
    Sum values[padded] = {};
    spread(places, values, pairs...);
    if (!whole) {
#pragma unroll
      for (int i = 0; i < count; ++i)
        clad::warp_add(places[i] + offset, values[i]);
      return;
    }
    const unsigned lane = laneInWarp();
#pragma unroll
    for (int round = 0; round < 5; ++round) {
      const int step = 16 >> round, half = padded >> (round + 1);
      const bool upper = lane & step;
      if (half == 0)
        values[0] += __shfl_xor_sync(WholeWarp, values[0], step);
#pragma unroll
      for (int i = 0; i < half; ++i) {
        const Sum low = values[i], high = values[i + half];
        T *const first = places[i], *const second = places[i + half];
        values[i] = (upper ? high : low) +
                    __shfl_xor_sync(WholeWarp, upper ? low : high, step);
        places[i] = upper ? second : first;
      }
    }
    if (lane % turns == calls % turns && lane / turns < count) {
      held = values[0];
      heldFor = places[0] + offset;
    }
    if (++calls % turns == 0)
      flush();
  }

  __device__ void flush() {
    if (held != 0)
      clad::atomic_add(heldFor, held);
    held = 0;
  }

private:
  bool whole;
  unsigned calls = 0;
  Sum held = 0;
  T *heldFor = nullptr;
};

/// `table[index] += v`. The block has a copy of the first Count entries.
template <int Count, class T>
__device__ void table_add(T *table, detail::Wide<T> *copy, long index,
                          detail::Wide<T> v) {
  if (size_t(index) < Count)
    clad::atomic_add(copy + index, v);
  else
    clad::atomic_add(table + index, v);
}

/// All threads of the block call this, after a barrier. The table may be
/// shorter than its copy, whose other entries are zero.
template <int Count, class T>
__device__ void table_flush(T *table, const detail::Wide<T> *copy) {
  for (unsigned i = detail::threadInBlock(); i < Count;
       i += detail::threadsPerBlock())
    if (copy[i] != 0)
      clad::atomic_add(table + i, copy[i]);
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

/// block_add for pairs of an address and a term, which share their shuffles,
/// their barriers and one atomic. \p cells has room for a row of sums from each
/// warp.
template <class T, class... Pairs>
__device__ __forceinline__ void block_add_all(T *cells, Pairs... pairs) {
  using namespace detail;
  constexpr int count = sizeof...(Pairs) / 2;
  T *places[count];
  T values[count];
  spread(places, values, pairs...);
  const unsigned thread = threadInBlock(), lanes = lanesInWarp();
  T *const row = cells + thread / WarpSize * count;
  __syncthreads();
  if (lanes == WarpSize) {
    if (const WordSum<T> own = sumEachInWarp(values); own.word >= 0)
      row[own.word] = own.sum;
  } else {
#pragma unroll
    for (int i = 0; i < count; ++i)
      if (const T sum = sumInWarp(values[i], lanes); laneInWarp() == 0)
        row[i] = sum;
  }
  __syncthreads();
  for (unsigned word = thread; word < count; word += threadsPerBlock()) {
    T sum = 0, *place = nullptr;
    for (unsigned warp = 0; warp * WarpSize < threadsPerBlock(); ++warp)
      sum += cells[warp * count + word];
#pragma unroll
    for (int i = 0; i < count; ++i)
      if (T *const each = places[i]; int(word) == i)
        place = each;
    if (sum != 0)
      clad::atomic_add(place, sum);
  }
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
