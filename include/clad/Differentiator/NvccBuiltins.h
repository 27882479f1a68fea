// What nvcc declares in every file, and Clang does not. All are templates, so
// that they give way to Clang's, the standard's and the user's own.
#pragma once

#if defined(__clang__) && defined(__CUDA__)
// NOLINTNEXTLINE(clang-diagnostic-pragma-system-header-outside-header)
#pragma clang system_header

#include <type_traits>

namespace clad::detail {

template <class T> using Same = std::enable_if_t<true, T>;

template <class... T>
using CommonNumber =
    std::enable_if_t<sizeof...(T) == 2 &&
                         ((std::is_arithmetic_v<T> || std::is_enum_v<T>) &&
                          ...),
                     decltype((+T() + ...))>;

/// What one load or store of a T moves.
template <class T>
using Words = std::conditional_t<
    sizeof(T) == 16, uint4,
    std::conditional_t<sizeof(T) == 8, unsigned long, unsigned>>;

} // namespace clad::detail

// The plugin knows these by name. A cache hint is only a hint, so an object
// that no one instruction moves goes without.
#define CLAD_HINTED_LOAD(hint)                                                 \
  template <class T> __device__ inline T __ld##hint(const T *p) {              \
    constexpr int bytes = sizeof(T) == alignof(T) ? sizeof(T) : 0;             \
    clad::detail::Words<T> w;                                                  \
    if constexpr (bytes == 16)                                                 \
      asm volatile("ld.global." #hint ".v4.b32 {%0, %1, %2, %3}, [%4];"        \
                   : "=r"(w.x), "=r"(w.y), "=r"(w.z), "=r"(w.w)                \
                   : "l"(p)                                                    \
                   : "memory");                                                \
    else if constexpr (bytes == 8)                                             \
      asm volatile("ld.global." #hint ".b64 %0, [%1];"                         \
                   : "=l"(w)                                                   \
                   : "l"(p)                                                    \
                   : "memory");                                                \
    else if constexpr (bytes == 4)                                             \
      asm volatile("ld.global." #hint ".b32 %0, [%1];"                         \
                   : "=r"(w)                                                   \
                   : "l"(p)                                                    \
                   : "memory");                                                \
    if constexpr (bytes == sizeof w)                                           \
      return __builtin_bit_cast(T, w);                                         \
    else                                                                       \
      return *p;                                                               \
  }
CLAD_HINTED_LOAD(ca)
CLAD_HINTED_LOAD(cg)
CLAD_HINTED_LOAD(cs)
CLAD_HINTED_LOAD(lu)
#undef CLAD_HINTED_LOAD

#define CLAD_HINTED_STORE(hint)                                                \
  template <class T>                                                           \
  __device__ inline void __st##hint(T *p, clad::detail::Same<T> value) {       \
    constexpr int bytes = sizeof(T) == alignof(T) ? sizeof(T) : 0;             \
    clad::detail::Words<T> w;                                                  \
    if constexpr (bytes == sizeof w)                                           \
      w = __builtin_bit_cast(decltype(w), value);                              \
    if constexpr (bytes == 16)                                                 \
      asm volatile("st.global." #hint                                          \
                   ".v4.b32 [%0], {%1, %2, %3, %4};" ::"l"(p),                 \
                   "r"(w.x), "r"(w.y), "r"(w.z), "r"(w.w)                      \
                   : "memory");                                                \
    else if constexpr (bytes == 8)                                             \
      asm volatile("st.global." #hint ".b64 [%0], %1;" ::"l"(p), "l"(w)        \
                   : "memory");                                                \
    else if constexpr (bytes == 4)                                             \
      asm volatile("st.global." #hint ".b32 [%0], %1;" ::"l"(p), "r"(w)        \
                   : "memory");                                                \
    else                                                                       \
      *p = value;                                                              \
  }
CLAD_HINTED_STORE(cg)
CLAD_HINTED_STORE(cs)
CLAD_HINTED_STORE(wb)
CLAD_HINTED_STORE(wt)
#undef CLAD_HINTED_STORE

// On the host. As on a device, a NaN loses against a number.
template <int &...OnlyDeduced, class... T>
clad::detail::CommonNumber<T...> min(T... two) {
  const clad::detail::CommonNumber<T...> v[] = {
      static_cast<clad::detail::CommonNumber<T...>>(two)...};
  // NOLINTNEXTLINE(misc-redundant-expression): it tests for a NaN.
  return v[1] < v[0] || v[0] != v[0] ? v[1] : v[0];
}

template <int &...OnlyDeduced, class... T>
clad::detail::CommonNumber<T...> max(T... two) {
  const clad::detail::CommonNumber<T...> v[] = {
      static_cast<clad::detail::CommonNumber<T...>>(two)...};
  // NOLINTNEXTLINE(misc-redundant-expression): it tests for a NaN.
  return v[1] > v[0] || v[0] != v[0] ? v[1] : v[0];
}

#endif
