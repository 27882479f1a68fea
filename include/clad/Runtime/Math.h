// Functions that derivatives need and the math library lacks.
#pragma once

#include "Config.h"

#include <cmath>

namespace clad {

/// An adjoint times a slope: zero if either is, whatever the other may be.
template <class T> CLAD_HOST_DEVICE T times(T adjoint, T slope) {
  const T product = adjoint * slope;
  return adjoint == 0 || slope == 0 ? T(0) : product;
}

/// A quotient that is zero if the adjoint is.
template <class T> CLAD_HOST_DEVICE T over(T adjoint, T divisor) {
  return adjoint == 0 ? T(0) : adjoint / divisor;
}

/// What a custom rule gave for \p seed, unless it made a NaN of a zero.
template <class S, class T> CLAD_HOST_DEVICE T from_seed(S seed, T term) {
  return seed == 0 && term != term ? T(0) : term;
}

template <class... T> CLAD_HOST_DEVICE bool any_nan(T... terms) {
  return __builtin_expect((int(terms != terms) | ...), 0);
}

namespace detail {

/// The recurrence psi(x) = psi(x + 1) - 1/x moves x up to where the asymptotic
/// series reaches T's precision.
template <class T> CLAD_HOST_DEVICE T digammaOfPositive(T x) {
  const T seriesFrom = sizeof(T) == sizeof(float) ? 4 : 12;
  T sum = 0;
  while (x < seriesFrom) {
    sum -= 1 / x;
    x += 1;
  }
  const T inverse = 1 / x, z = inverse * inverse;
  T series = T(-691.0 / 32760);
  series = series * z + T(1.0 / 132);
  series = series * z - T(1.0 / 240);
  series = series * z + T(1.0 / 252);
  series = series * z - T(1.0 / 120);
  series = series * z + T(1.0 / 12);
  return sum + std::log(x) - inverse / 2 - series * z;
}

template <class T> CLAD_HOST_DEVICE T digamma(T x) {
  if (x > 0)
    return digammaOfPositive(x);
  // Reflection. Reducing x first keeps the tangent accurate far from zero.
  const T pi = T(3.14159265358979323846), fraction = x - std::rint(x);
  if (fraction == 0)
    return T(NAN);
  return digammaOfPositive(1 - x) - pi / std::tan(pi * fraction);
}

} // namespace detail

/// The derivative of lgamma. NaN at the poles.
CLAD_HOST_DEVICE inline float digamma(float x) { return detail::digamma(x); }
CLAD_HOST_DEVICE inline double digamma(double x) { return detail::digamma(x); }

} // namespace clad
