// Atomics on several adjacent words at once, where the card has them.
#pragma once

#include "Atomics.h"

#if __CUDA_ARCH__ >= 900 && CUDART_VERSION >= 12030
#define CLAD_HAS_VECTOR_ATOMICS 1
#else
#define CLAD_HAS_VECTOR_ATOMICS 0
#endif

namespace clad::detail {

/// The longest vector, of at most 16 bytes, that \p Count words divide into.
template <class T, int Count>
constexpr int VectorWords = !std::is_floating_point_v<T> || Count % 2 ? 1
                            : sizeof(T) == 4 && Count % 4 == 0        ? 4
                                                                      : 2;

/// In global memory, that is.
template <class T, int Count>
constexpr bool hasVectorAtomics =
    CLAD_HAS_VECTOR_ATOMICS && std::is_same_v<T, float> && Count % 2 == 0;

template <int Count, class T> __device__ bool isVector(const T *p) {
  return reinterpret_cast<size_t>(p) % (sizeof(T) * VectorWords<T, Count>) == 0;
}

#if CLAD_HAS_VECTOR_ATOMICS
template <int Width>
__device__ __forceinline__ void addGlobalVector(float *p, const float *terms) {
  const size_t at = __cvta_generic_to_global(p);
  if constexpr (Width == 4)
    asm volatile("red.global.add.v4.f32 [%0], {%1, %2, %3, %4};" ::"l"(at),
                 "f"(terms[0]), "f"(terms[1]), "f"(terms[2]), "f"(terms[3])
                 : "memory");
  else
    asm volatile("red.global.add.v2.f32 [%0], {%1, %2};" ::"l"(at),
                 "f"(terms[0]), "f"(terms[1])
                 : "memory");
}

/// Shared memory adds reals by compare-and-swap, and one of 16 bytes costs
/// little more than one of 4.
template <class T>
__device__ __forceinline__ void addSharedVector(T *p, const T *terms) {
  constexpr int width = 16 / sizeof(T);
  const auto at = unsigned(__cvta_generic_to_shared(p));
  unsigned long long seen[2], guess[2], wanted[2];
  asm volatile("ld.volatile.shared.v2.b64 {%0, %1}, [%2];"
               : "=l"(seen[0]), "=l"(seen[1])
               : "r"(at)
               : "memory");
  do {
    T sums[width];
    memcpy(guess, seen, 16);
    memcpy(sums, seen, 16);
#pragma unroll
    for (int i = 0; i < width; ++i)
      sums[i] += terms[i];
    memcpy(wanted, sums, 16);
    asm volatile("{ .reg .b128 a, b; mov.b128 a, {%2, %3};"
                 " mov.b128 b, {%4, %5}; atom.shared.cas.b128 a, [%6], a, b;"
                 " mov.b128 {%0, %1}, a; }"
                 : "=l"(seen[0]), "=l"(seen[1])
                 : "l"(guess[0]), "l"(guess[1]), "l"(wanted[0]), "l"(wanted[1]),
                   "r"(at)
                 : "memory");
  } while (seen[0] != guess[0] || seen[1] != guess[1]);
}
#endif

/// One thread adds \p terms to the words from \p p on, which are in global or
/// shared memory.
template <class T, int Count>
__device__ __forceinline__ void addWords(T *p, const Wide<T> (&terms)[Count]) {
#if CLAD_HAS_VECTOR_ATOMICS
  constexpr int width = VectorWords<T, Count>;
  if constexpr (hasVectorAtomics<T, Count>)
    if (__isGlobal(p) && isVector<Count>(p)) {
#pragma unroll
      for (int i = 0; i < Count; i += width)
        addGlobalVector<width>(p + i, terms + i);
      return;
    }
  if constexpr (hasVectorAtomics<T, Count> && width == 4)
    if (__isGlobal(p) && isVector<2>(p)) {
#pragma unroll
      for (int i = 0; i < Count; i += 2)
        addGlobalVector<2>(p + i, terms + i);
      return;
    }
  if constexpr (width * sizeof(T) == 16 && !std::is_volatile_v<T>)
    if (__isShared(p) && isVector<Count>(p)) {
#pragma unroll
      for (int i = 0; i < Count; i += width)
        addSharedVector(p + i, terms + i);
      return;
    }
#endif
#pragma unroll
  for (int i = 0; i < Count; ++i)
    clad::atomic_add(p + i, terms[i]);
}

} // namespace clad::detail
