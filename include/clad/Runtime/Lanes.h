// Additions in which lanes that have one address sum their terms first.
#pragma once

#include "WarpRuns.h"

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

/// What lanes_add may expect of the lanes' addresses.
enum class Lanes {
  /// Probably all the same.
  Agree,
  /// The same in groups, or not at all.
  Differ,
  /// Likewise, and even in different buffers, or in local variables.
  Anywhere
};

namespace detail {

/// Terms for adjacent words.
template <class T, int Size, class Offset> struct RunTerms {
  using Word = T;
  using Sum = Wide<T>;
  static constexpr int Count = Size;

  __device__ T *at(Offset bytes) const { return field<T>(base, bytes); }
  __device__ T *start() const { return at(offset); }
  __device__ __forceinline__ bool isWanted() const {
    bool any = false;
#pragma unroll
    for (const Sum term : terms)
      any |= term != 0;
    return any;
  }
  __device__ __forceinline__ void clear() {
#pragma unroll
    for (Sum &term : terms)
      term = 0;
  }

  const volatile void *base;
  Offset offset;
  Sum terms[Size];
};

/// The lanes of \p active whose \p key is this one's. Old cards cannot tell.
template <class Key>
__device__ unsigned peersOf([[maybe_unused]] unsigned active,
                            [[maybe_unused]] Key key) {
#if __CUDA_ARCH__ >= 700
  return __match_any_sync(active, key);
#else
  return 1U << laneInWarp();
#endif
}

template <int Count, class T>
__device__ __forceinline__ void addFromLane(unsigned active, int lane,
                                            bool adds, T (&values)[Count]) {
#pragma unroll
  for (T &value : values)
    if (const T term = __shfl_sync(active, value, lane); adds)
      value += term;
}

/// Sums \p arrays over each set of \p peers, in a tree. Returns whether this is
/// the first of its set, which gets the sums.
template <class... Arrays>
__device__ __forceinline__ bool sumOverPeers(unsigned active, unsigned peers,
                                             Arrays &...arrays) {
  const unsigned lane = laneInWarp(), below = (1U << lane) - 1;
  unsigned rank = __popc(peers & below);
  unsigned above = peers & ~below & ~(1U << lane);
#pragma unroll 1
  for (; __any_sync(active, above != 0); rank /= 2) {
    const int next = above ? __ffs(int(above)) - 1 : int(lane);
    (addFromLane(active, next, above != 0, arrays), ...);
    above &= __ballot_sync(active, rank % 2 == 0);
  }
  return !(peers & below);
}

/// Declines unless the lanes that have terms for a run have one address for it.
template <class... Runs>
__device__ __forceinline__ bool addAgreeing(const Runs &...runs) {
  using Sum = std::common_type_t<typename Runs::Sum...>;
  constexpr int count = (Runs::Count + ...);
  Sum values[count];
  int first = 0;
  bool agrees = true;
  const auto collect = [&](const auto &run) {
    const bool wanted = run.isWanted();
    const int leader = 31 - __clz(int(__ballot_sync(WholeWarp, wanted)));
    const auto offset = __shfl_sync(WholeWarp, run.offset, leader & 31);
    agrees &= !wanted || offset == run.offset;
#pragma unroll
    for (const Sum term : run.terms)
      values[first++] = term;
    return long(offset);
  };
  const long offsets[] = {collect(runs)...};
  if (!__all_sync(WholeWarp, agrees))
    return false;
  WordSum<Sum> own = sumEachInWarp(values);
  // One atomic serves all runs in a tile, whose offsets are short, and one the
  // rest. An address that might be in either would be slower.
  using T = std::common_type_t<typename Runs::Word...>;
  T *inTile = nullptr, *elsewhere = nullptr;
  bool isInTile = false, isElsewhere = false;
  int index = 0, tileRuns = 0, otherRuns = 0;
  const auto find = [&](const auto &run, int words) {
    constexpr bool isShort = sizeof(run.offset) == 4;
    T *&place = isShort ? inTile : elsewhere;
    const bool has = unsigned(own.word) < unsigned(words);
    if ((isShort ? tileRuns : otherRuns)++ == 0 || has)
      place = run.at(offsets[index]) + own.word;
    (isShort ? isInTile : isElsewhere) |= has;
    own.word -= words;
    ++index;
  };
  (find(runs, Runs::Count), ...);
  if (isInTile && own.sum != 0)
    clad::atomic_add(inTile, own.sum);
  if (isElsewhere && own.sum != 0)
    clad::atomic_add(elsewhere, own.sum);
  return true;
}

template <bool Anywhere, class... Runs>
__device__ __forceinline__ void addDiffering(unsigned wanting, bool wanted,
                                             Runs &...runs) {
  const auto keyOf = [](const auto &run) {
    if constexpr (Anywhere)
      return reinterpret_cast<long long>(run.start());
    else
      return run.offset;
  };
  // A search for peers is slow where there are none, so look next door first.
  const unsigned hint = (unsigned(keyOf(runs)) + ...);
  const unsigned repeats =
      __ballot_sync(WholeWarp, __shfl_down_sync(WholeWarp, hint, 1) == hint);
  if (__popc(repeats & wanting & wanting >> 1) > 1) {
    const unsigned peers = (wanting & ... & peersOf(WholeWarp, keyOf(runs)));
    if (!sumOverPeers(WholeWarp, wanted ? peers : 0, runs.terms...)) {
      (runs.clear(), ...);
      wanted = false;
    }
    wanting = __ballot_sync(WholeWarp, wanted);
  }
  (addRuns(runs.start(), runs.terms, wanting), ...);
}

} // namespace detail

/// \p terms, for the words from \p offset bytes past \p base on.
template <class T, class Offset, class... Terms>
__device__ __forceinline__ detail::RunTerms<T, sizeof...(Terms), Offset>
words(const volatile void *base, Offset offset, Terms... terms) {
  return {base, offset, {terms...}};
}

/// Adds each of \p runs, which `words` makes. A lane whose terms are all zero
/// only helps.
template <Lanes Expected, class... Runs>
__device__ __forceinline__ void lanes_add(Runs... runs) {
  using namespace detail;
  constexpr bool anywhere = Expected == Lanes::Anywhere;
  const bool wanted = (int(runs.isWanted()) | ...);
  if (warp_is_whole() &&
      !(anywhere && __any_sync(WholeWarp, (is_local(runs.base) || ...)))) {
    const unsigned wanting = __ballot_sync(WholeWarp, wanted);
    if (!wanting)
      return;
    // One lane adds for another, which may have just zeroed the word, or be
    // about to read it.
    __syncwarp();
    if constexpr (Expected != Lanes::Agree) {
      addDiffering<anywhere>(wanting, wanted, runs...);
      return __syncwarp();
    } else if (addAgreeing(runs...)) {
      return __syncwarp();
    }
  }
  const auto addAlone = [](const auto &run) {
    addEach<std::decay_t<decltype(run)>::Count>(
        run.start(), [&](int i) { return run.terms[i]; });
  };
  if (wanted)
    (addAlone(runs), ...);
}

/// Adds \p terms to the words of a block's table from \p p on, under any
/// divergence.
template <class T, class... Terms>
__device__ __forceinline__ void peers_add(T *p, Terms... terms) {
  using namespace detail;
  T values[] = {terms...};
  const unsigned active = __activemask();
  if (sumOverPeers(active,
                   peersOf(active, unsigned(reinterpret_cast<size_t>(p))),
                   values))
    addWords(p, values);
}

/// The lanes that have one place in a tile, where those are a row or a column
/// of the warp. They must go on together from the constructor.
class LaneGroups {
public:
  __device__ explicit LaneGroups(unsigned place) {
    using namespace detail;
    if (warp_is_whole())
#pragma unroll
      for (unsigned step = 1; step < WarpSize; step *= 2)
        if (__all_sync(WholeWarp,
                       __shfl_xor_sync(WholeWarp, place, step) == place))
          steps |= step;
  }

  /// Takes pairs of an offset from \p p and a term, a power of two of them. The
  /// offsets come in runs of \p Width.
  template <int Width, class T, class... Pairs>
  __device__ __forceinline__ void add(T *p, Pairs... pairs) const {
    constexpr int count = sizeof...(Pairs) / 2;
    int offsets[count];
    T values[count];
    unzip(offsets, values, pairs...);
    halve<Width>(p, offsets, values, steps);
  }

private:
  template <class T> __device__ static void unzip(int *, T *) {}
  template <class T, class... More>
  __device__ static void unzip(int *offsets, T *values, int offset,
                               detail::Plain<T> value, More... more) {
    *offsets = offset;
    *values = value;
    unzip(offsets + 1, values + 1, more...);
  }

  /// Two lanes that are a step apart each go on with half of their sums.
  template <int Width, int Count, class T>
  __device__ __forceinline__ static void
  halve(T *p, const int (&offsets)[Count], const T (&values)[Count],
        unsigned steps) {
    using namespace detail;
    if constexpr (Count == 1) {
      T sum = values[0];
      for (unsigned rest = steps; rest; rest &= rest - 1)
        sum += __shfl_xor_sync(WholeWarp, sum, rest & -rest);
      if (!(laneInWarp() & steps))
        clad::atomic_add(p + offsets[0], sum);
    } else if (steps) {
      constexpr int half = Count / 2;
      const unsigned step = steps & -steps;
      const bool upper = laneInWarp() & step;
      int keptOffsets[half];
      T kept[half];
#pragma unroll
      for (int i = 0; i < half; ++i) {
        const T low = values[i], high = values[i + half];
        const int first = offsets[i], second = offsets[i + half];
        kept[i] = (upper ? high : low) +
                  __shfl_xor_sync(WholeWarp, upper ? low : high, step);
        keptOffsets[i] = upper ? second : first;
      }
      halve<(Width < half ? Width : half)>(p, keptOffsets, kept, steps - step);
    } else {
#pragma unroll
      for (int first = 0; first < Count; first += Width) {
        T run[Width];
#pragma unroll
        for (int i = 0; i < Width; ++i)
          run[i] = values[first + i];
        addWords(p + offsets[first], run);
      }
    }
  }

  /// A bit for each power of two, if lanes that differ by it have one place.
  unsigned steps = 0;
};

} // namespace clad
