// The functions of complex numbers. Libraries write them with bit tricks, or
// with short cuts on the axes that would lose a derivative.
#pragma once

#include "../Runtime/Config.h"

#include <cmath>
#include <type_traits>
#include <utility>

namespace clad::complex_math {

template <class T> struct Parts {
  T re, im;
};

template <class T> CLAD_HOST_DEVICE Parts<T> exp(Parts<T> z) {
  const T length = std::exp(z.re);
  return {length * std::cos(z.im), length * std::sin(z.im)};
}

template <class T> CLAD_HOST_DEVICE Parts<T> log(Parts<T> z) {
  return {std::log(std::hypot(z.re, z.im)), std::atan2(z.im, z.re)};
}

template <class T> CLAD_HOST_DEVICE Parts<T> sqrt(Parts<T> z) {
  const T length = std::hypot(z.re, z.im);
  // The larger part comes from a sum that cannot cancel.
  const T larger = std::sqrt(length / 2 + (z.re < 0 ? -1 : 1) * z.re / 2);
  if (length == 0)
    return {larger, z.im};
  if (z.re >= 0)
    return {larger, z.im / (2 * larger)};
  const T signedLarger = std::copysign(larger, z.im);
  return {z.im / (2 * signedLarger), signedLarger};
}

template <class T> CLAD_HOST_DEVICE Parts<T> pow(Parts<T> z, Parts<T> w) {
  // Only a first power has a slope at zero.
  if (z.re == 0 && z.im == 0 && w.re > 0)
    return w.re == 1 && w.im == 0 ? z : Parts<T>{0, 0};
  if (z.re == 0 && z.im == 0 && w.re == 0 && w.im == 0)
    return {1, 0};
  const Parts<T> l = complex_math::log(z);
  return complex_math::exp<T>(
      {w.re * l.re - w.im * l.im, w.re * l.im + w.im * l.re});
}

template <class T> CLAD_HOST_DEVICE Parts<T> sinh(Parts<T> z) {
  return {std::sinh(z.re) * std::cos(z.im), std::cosh(z.re) * std::sin(z.im)};
}

template <class T> CLAD_HOST_DEVICE Parts<T> cosh(Parts<T> z) {
  return {std::cosh(z.re) * std::cos(z.im), std::sinh(z.re) * std::sin(z.im)};
}

template <class T> CLAD_HOST_DEVICE Parts<T> tanh(Parts<T> z) {
  const T a = std::tanh(z.re), b = std::tan(z.im), c = 1 / std::cosh(z.re);
  const T norm = 1 + a * a * b * b;
  return {a * (1 + b * b) / norm, b * c * c / norm};
}

template <class T> CLAD_HOST_DEVICE Parts<T> sin(Parts<T> z) {
  const Parts<T> turned = complex_math::sinh<T>({-z.im, z.re});
  return {turned.im, -turned.re};
}

template <class T> CLAD_HOST_DEVICE Parts<T> cos(Parts<T> z) {
  return complex_math::cosh<T>({-z.im, z.re});
}

template <class T> CLAD_HOST_DEVICE Parts<T> tan(Parts<T> z) {
  const Parts<T> turned = complex_math::tanh<T>({-z.im, z.re});
  return {turned.im, -turned.re};
}

/// These two are for classes with the interface of std::complex.
template <class C>
CLAD_HOST_DEVICE auto split(const C &z) -> Parts<decltype(z.imag())> {
  return {z.real(), z.imag()};
}

template <class C, class T> CLAD_HOST_DEVICE C join(Parts<T> z) {
  return C(z.re, z.im);
}

} // namespace clad::complex_math

namespace clad::builtin_models {

template <class C, class T = decltype(std::declval<C>().imag())>
CLAD_HOST_DEVICE C sqrt_model(const C &z) {
  return complex_math::join<C>(complex_math::sqrt(complex_math::split(z)));
}

template <class C>
CLAD_HOST_DEVICE C pow_model(const C &z, const decltype(z.imag()) &power) {
  return complex_math::join<C>(
      complex_math::pow(complex_math::split(z), {power, 0}));
}

// The rest are for the C library's functions of a _Complex.
#ifndef __NVCC__

template <class C> auto creal_model(C z) { return __real__ z; }
template <class C> auto cimag_model(C z) { return __imag__ z; }
template <
    class C,
    std::enable_if_t<!std::is_class_v<C> && !std::is_arithmetic_v<C>, int> = 0>
C conj_model(C z) {
  __imag__ z = -__imag__ z;
  return z;
}
template <class C> auto cabs_model(C z) {
  return std::hypot(__real__ z, __imag__ z);
}
template <class C> auto carg_model(C z) {
  return std::atan2(__imag__ z, __real__ z);
}

template <class C> auto partsOf(C z) {
  return complex_math::Parts<decltype(creal_model(z))>{__real__ z, __imag__ z};
}

#define CLAD_OTHER_WIDTHS(name)                                                \
  template <class... C> auto name##f_model(C... z) {                           \
    return name##_model(z...);                                                 \
  }                                                                            \
  template <class... C> auto name##l_model(C... z) {                           \
    return name##_model(z...);                                                 \
  }
#define CLAD_COMPLEX_MODEL(name)                                               \
  template <class C, class... More> C c##name##_model(C z, More... more) {     \
    const auto result = complex_math::name(partsOf(z), partsOf(more)...);      \
    __real__ z = result.re;                                                    \
    __imag__ z = result.im;                                                    \
    return z;                                                                  \
  }                                                                            \
  CLAD_OTHER_WIDTHS(c##name)
CLAD_OTHER_WIDTHS(creal)
CLAD_OTHER_WIDTHS(cimag)
CLAD_OTHER_WIDTHS(conj)
CLAD_OTHER_WIDTHS(cabs)
CLAD_OTHER_WIDTHS(carg)
CLAD_COMPLEX_MODEL(exp)
CLAD_COMPLEX_MODEL(log)
CLAD_COMPLEX_MODEL(sqrt)
CLAD_COMPLEX_MODEL(pow)
CLAD_COMPLEX_MODEL(sinh)
CLAD_COMPLEX_MODEL(cosh)
CLAD_COMPLEX_MODEL(tanh)
CLAD_COMPLEX_MODEL(sin)
CLAD_COMPLEX_MODEL(cos)
CLAD_COMPLEX_MODEL(tan)
#undef CLAD_COMPLEX_MODEL
#undef CLAD_OTHER_WIDTHS

#endif

} // namespace clad::builtin_models
