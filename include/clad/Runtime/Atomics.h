// Updates of an adjoint that other threads may update too. On the host, where a
// gradient has one thread, they are plain.
#pragma once

#include "Storage.h"

#if defined(__CUDA_ARCH__) && !defined(__NVCC__) && __clang_major__ < 20
// CUDA's atomicAdd for bfloat16 calls this, and Clang 19 leaves it undefined.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" inline __device__ unsigned short
__usAtomicCAS(unsigned short *p, unsigned short expected, unsigned short next) {
  __atomic_compare_exchange_n(p, &expected, next, false, __ATOMIC_RELAXED,
                              __ATOMIC_RELAXED);
  return expected;
}
#endif

namespace clad {
namespace detail {

template <size_t Bytes>
using Unsigned = std::conditional_t<
    Bytes == 1, unsigned char,
    std::conditional_t<
        Bytes == 2, unsigned short,
        std::conditional_t<Bytes == 4, unsigned, unsigned long long>>>;

// NOLINTNEXTLINE(bugprone-sizeof-expression): T may be a pointer.
template <class T> using BitsOf = Unsigned<sizeof(T)>;

template <class T> using Plain = NonDeduced<std::remove_cv_t<T>>;

/// A 16-bit real has its adjoint in float until it reaches memory.
template <class T>
using Wide = std::conditional_t<std::is_class_v<T>, float, std::remove_cv_t<T>>;

#ifdef __CUDA_ARCH__
/// Sets one or two bytes to `(old & keep) + v`, and returns the old value.
template <class Bits> __device__ Bits updateNarrow(Bits *p, Bits keep, Bits v) {
#ifdef __NVCC__
  const size_t address = reinterpret_cast<size_t>(p);
  auto *word = reinterpret_cast<unsigned *>(address & ~size_t(3));
  const unsigned shift = 8 * (address & 3), mask = unsigned(Bits(~0U)) << shift;
  for (unsigned seen = *word;;) {
    const Bits old = Bits(seen >> shift), next = Bits((old & keep) + v);
    const unsigned found =
        atomicCAS(word, seen, (seen & ~mask) | unsigned(next) << shift);
    if (found == seen)
      return old;
    seen = found;
  }
#else
  return keep ? __atomic_fetch_add(p, v, __ATOMIC_RELAXED)
              : __atomic_exchange_n(p, v, __ATOMIC_RELAXED);
#endif
}
#endif

/// Whether no other thread can see *p. A device has no atomics for such memory.
CLAD_HOST_DEVICE inline bool
isPrivate([[maybe_unused]] const volatile void *p) {
#ifdef __CUDA_ARCH__
  return __isLocal(bytesOf(p));
#else
  return true;
#endif
}

} // namespace detail

/// For global or shared memory, as are atomic_exchange and atomic_take.
template <class T> CLAD_HOST_DEVICE void atomic_add(T *p, detail::Wide<T> v) {
  auto *plain = const_cast<std::remove_cv_t<T> *>(p);
#ifdef __CUDA_ARCH__
  using Bits = detail::BitsOf<T>;
  if constexpr (!std::is_integral_v<T>)
    atomicAdd(plain, detail::Plain<T>(v));
  else if constexpr (sizeof(T) >= 4)
    atomicAdd(reinterpret_cast<Bits *>(plain), Bits(v));
  else
    detail::updateNarrow(reinterpret_cast<Bits *>(plain), Bits(~0U), Bits(v));
#else
  *plain = detail::Wide<T>(*plain) + v;
#endif
}

template <class T>
CLAD_HOST_DEVICE detail::Plain<T> atomic_exchange(T *p, detail::Plain<T> v) {
  auto *plain = const_cast<std::remove_cv_t<T> *>(p);
#ifdef __CUDA_ARCH__
  using Bits = detail::BitsOf<T>;
  Bits *word = reinterpret_cast<Bits *>(plain), bits = clad::bit_cast<Bits>(v);
  if constexpr (sizeof(Bits) >= 4)
    bits = atomicExch(word, bits);
  else
    bits = detail::updateNarrow(word, Bits(0), bits);
  return clad::bit_cast<detail::Plain<T>>(bits);
#else
  detail::Plain<T> old = *plain;
  *plain = v;
  return old;
#endif
}

/// Of several threads that take one adjoint, one gets it and the rest get zero.
template <class T> CLAD_HOST_DEVICE detail::Plain<T> atomic_take(T *p) {
  return clad::atomic_exchange(p, detail::Plain<T>());
}

/// For a pointer that may also be to a local variable, as is generic_take.
template <class T> CLAD_HOST_DEVICE void generic_add(T *p, detail::Wide<T> v) {
  if (detail::isPrivate(p))
    *p = detail::Wide<T>(*p) + v;
  else
    clad::atomic_add(p, v);
}

template <class T> CLAD_HOST_DEVICE detail::Plain<T> generic_take(T *p) {
  return detail::isPrivate(p) ? clad::take(p) : clad::atomic_take(p);
}

/// Unlike ==, this holds for a NaN and itself, and not for 0 and -0.
template <class T> CLAD_HOST_DEVICE bool same_bits(T a, detail::Plain<T> b) {
  using Bits = detail::BitsOf<T>;
  return clad::bit_cast<Bits>(a) == clad::bit_cast<Bits>(b);
}

} // namespace clad
