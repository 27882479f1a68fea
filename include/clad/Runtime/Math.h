// Functions that derivatives need and the math library lacks.
#pragma once

#include "Config.h"

#include <cfloat>
#include <cmath>

namespace clad {

/// An adjoint times a slope: zero if either is, whatever the other may be.
template <class T> CLAD_HOST_DEVICE T times(T adjoint, T slope) {
  const T product = adjoint * slope;
  return adjoint == 0 || slope == 0 ? T(0) : product;
}

/// The same after a plain try, whose products this does not keep in registers.
template <class T> CLAD_HOST_DEVICE T times_again(T adjoint, T slope) {
  return (slope == 0 ? T(0) : adjoint) * (adjoint == 0 ? T(0) : slope);
}

/// A quotient that is zero if the adjoint is.
template <class T> CLAD_HOST_DEVICE T over(T adjoint, T divisor) {
  return adjoint / (adjoint == 0 ? T(1) : divisor);
}

template <class... T> CLAD_HOST_DEVICE bool any_nan(T... terms) {
  // NOLINTNEXTLINE(misc-redundant-expression): only a NaN differs from itself.
  return __builtin_expect((int(terms != terms) | ...), 0);
}

/// What a custom rule gave for \p seed, unless it made a NaN of a zero.
template <class S, class T> CLAD_HOST_DEVICE T from_seed(S seed, T term) {
  return seed == 0 && clad::any_nan(term) ? T(0) : term;
}

/// Truncates an integer's adjoint, but not 49 * (1.0 / 49) to zero.
CLAD_HOST_DEVICE inline long whole(double adjoint) {
  return static_cast<long>(adjoint * (1 + 0x1p-50));
}

/// `adjoint * exp2(exponent)`, where that power alone may be out of range.
template <class T> CLAD_HOST_DEVICE T scaled(T adjoint, T exponent) {
  return std::ldexp(adjoint,
                    int(std::fmin(std::fmax(exponent, T(-1e6)), T(1e6))));
}

/// The derivative by x of \p power, which is `pow(x, y)`.
template <class T> CLAD_HOST_DEVICE T power_slope(T x, T y, T power) {
  if (y == 0)
    return 0;
  // `y - 1` is rounded, and that power may overflow where y is small.
  const T lastDigit = T(sizeof(T) == sizeof(float) ? 0x1p-24 : 0x1p-64);
  // NOLINTNEXTLINE(misc-redundant-expression): not so for an infinity.
  const bool isNormal = power * lastDigit != 0 && power - power == 0;
  if (isNormal)
    return std::fabs(y) < 1 ? y * power / x : y * (power / x);
  return y * std::pow(x, y - 1);
}

/// The derivative of `log(erfcx(x))`, given \p value, which is `erfcx(x)`.
template <class T> CLAD_HOST_DEVICE T erfcx_log_slope(T x, T value) {
  if (!(x > 3))
    return 2 * x - T(1.1283791670955126) / value;
  // Those two would cancel. This is the tail of erfcx's continued fraction.
  T tail = 0;
  for (int k = sizeof(T) == sizeof(float) ? 14 : 40; k > 0; --k)
    tail = T(k) / 2 / (x + tail);
  return -2 * tail;
}

namespace detail {

/// The recurrence psi(x) = psi(x + 1) - 1/x moves x up to where the asymptotic
/// series reaches T's precision.
template <class T> CLAD_HOST_DEVICE T digammaOfPositive(T x) {
  const T seriesFrom = sizeof(T) == sizeof(float)    ? 4
                       : sizeof(T) == sizeof(double) ? 12
                       : LDBL_MANT_DIG <= 64         ? 24
                                                     : 256;
  T sum = 0;
  while (x < seriesFrom) {
    sum -= 1 / x;
    x += 1;
  }
  const T inverse = 1 / x, z = inverse * inverse;
  T series = T(-691) / 32760;
  series = series * z + T(1) / 132;
  series = series * z - T(1) / 240;
  series = series * z + T(1) / 252;
  series = series * z - T(1) / 120;
  series = series * z + T(1) / 12;
  return sum + std::log(x) - inverse / 2 - series * z;
}

} // namespace detail

/// The derivative of lgamma. NaN at the poles.
template <class T> CLAD_HOST_DEVICE T digamma(T x) {
  if (x > 0)
    return detail::digammaOfPositive(x);
  // In two parts, as device code may have no literal of a long double.
  const T pi =
      T(3.141592653589793) + T(sizeof(T) > 8 ? 1.2246467991473532e-16 : 0);
  // Reflection. Reducing x first keeps the tangent accurate far from zero.
  const T fraction = x - std::rint(x);
  if (fraction == 0)
    return T(NAN);
  return detail::digammaOfPositive(1 - x) - pi / std::tan(pi * fraction);
}

/// Derivative number \p order of digamma: order! times the sum of
/// 1 / (x + k)^(order + 1), with a sign. NaN at the poles.
template <class T> CLAD_HOST_DEVICE T polygamma(T x, T order) {
  constexpr int MostTerms = 1 << 20;
  if (x <= 0 && (x == std::rint(x) || x < -MostTerms))
    return T(NAN);
  T sum = 0;
  for (; x < 20 + order; x += 1)
    sum += std::pow(x, -order - 1);
  // The rest, by Euler and Maclaurin. These are B(2k) / (2k)!.
  const T factors[] = {T(1) / 12,       T(-1) / 720,
                       T(1) / 30240,    T(-1) / 1209600,
                       T(1) / 47900160, T(-691) / T(1307674368000)};
  const T power = std::pow(x, -order - 1);
  sum += power * (x / order + T(0.5));
  T slope = power * (order + 1) / x, n = order + 2;
  for (const T factor : factors) {
    sum += factor * slope;
    slope *= n * (n + 1) / (x * x);
    n += 2;
  }
  for (int k = 2; k <= order; ++k)
    sum *= T(-k);
  return sum;
}

} // namespace clad
