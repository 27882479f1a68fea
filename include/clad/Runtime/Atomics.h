// Updates of an adjoint that other threads may update too. On the host, where a
// gradient has one thread, they are plain.
#pragma once

#include "Storage.h"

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

#if CLAD_HAS_CUDA
/// Replaces one or two bytes, which probably hold \p guess, by what \p change
/// makes of them. Returns the old value. Every card can do it this way.
template <class Bits, class Change>
__device__ Bits updateSmall(Bits *p, NonDeduced<Bits> guess, Change change) {
#ifdef __NVCC__
  const size_t address = reinterpret_cast<size_t>(p);
  auto *word = reinterpret_cast<unsigned *>(address & ~size_t(3));
  const unsigned shift = 8 * (address & 3), mask = unsigned(Bits(~0U)) << shift;
  for (unsigned seen = *word;;) {
    guess = Bits(seen >> shift);
    const unsigned found = atomicCAS(
        word, seen, (seen & ~mask) | unsigned(Bits(change(guess))) << shift);
    if (found == seen)
      return guess;
    seen = found;
  }
#else
  while (!__atomic_compare_exchange_n(p, &guess, Bits(change(guess)), false,
                                      __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
  }
  return guess;
#endif
}
#endif

#ifdef __CUDA_ARCH__
template <class T> __device__ void addReal(T *p, T v) { atomicAdd(p, v); }

#if __CUDA_ARCH__ < 600
__device__ inline void addReal(double *p, double v) {
  auto *word = reinterpret_cast<unsigned long long *>(p);
  unsigned long long seen = 0, guess = 0;
  do {
    guess = seen;
    seen = atomicCAS(word, guess,
                     __double_as_longlong(__longlong_as_double(guess) + v));
  } while (seen != guess);
}
#endif
#endif

} // namespace detail

/// Whether no other thread can see *p. A device has no atomics for such memory.
CLAD_HOST_DEVICE inline bool is_local([[maybe_unused]] const volatile void *p) {
#ifdef __CUDA_ARCH__
  return __isLocal(detail::bytesOf(p));
#else
  return true;
#endif
}

/// For global or shared memory, as are atomic_exchange and atomic_take.
template <class T> CLAD_HOST_DEVICE void atomic_add(T *p, detail::Wide<T> v) {
  auto *plain = const_cast<std::remove_cv_t<T> *>(p);
#ifdef __CUDA_ARCH__
  using Bits = detail::BitsOf<T>;
  if constexpr (sizeof(T) < 4)
    detail::updateSmall(reinterpret_cast<Bits *>(plain), 0, [v](Bits old) {
      const auto term = detail::Wide<T>(clad::bit_cast<detail::Plain<T>>(old));
      return clad::bit_cast<Bits>(detail::Plain<T>(term + v));
    });
  else if constexpr (std::is_integral_v<T>)
    atomicAdd(reinterpret_cast<Bits *>(plain), Bits(v));
  else
    detail::addReal(plain, v);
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
    bits = detail::updateSmall(word, 0, [bits](Bits) { return bits; });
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
  if (clad::is_local(p))
    *p = detail::Wide<T>(*p) + v;
  else
    clad::atomic_add(p, v);
}

template <class T> CLAD_HOST_DEVICE detail::Plain<T> generic_take(T *p) {
  return clad::is_local(p) ? clad::take(p) : clad::atomic_take(p);
}

/// Unlike ==, this holds for a NaN and itself, and not for 0 and -0.
template <class T> CLAD_HOST_DEVICE bool same_bits(T a, detail::Plain<T> b) {
  using Bits = detail::BitsOf<T>;
  return clad::bit_cast<Bits>(a) == clad::bit_cast<Bits>(b);
}

} // namespace clad
