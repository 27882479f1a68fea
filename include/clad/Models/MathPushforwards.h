// The math library's pushforwards, for users' rules to call. The plugin has a
// table of its own, and takes no notice of these.
#pragma once

#include "../Runtime/Math.h"
#include "../Runtime/RuleTypes.h"

namespace clad::custom_derivatives::std {

// A rule that says `std::` is still to find the standard library.
using namespace ::std;

// NOLINTBEGIN(bugprone-macro-parentheses)
#define CLAD_UNARY(name, slope)                                                \
  template <class T, class D>                                                  \
  CLAD_HOST_DEVICE auto name##_pushforward(T x, D t_x) {                       \
    using R = decltype(::std::name(x));                                        \
    [[maybe_unused]] const R r = ::std::name(x);                               \
    return ValueAndPushforward<R, R>{r, R(t_x * (slope))};                     \
  }
#define CLAD_BINARY(name, tangent)                                             \
  template <class T, class U, class D, class E>                                \
  CLAD_HOST_DEVICE auto name##_pushforward(T x, U y, D t_x, E t_y) {           \
    using R = decltype(::std::name(x, y));                                     \
    [[maybe_unused]] const R r = ::std::name(x, y);                            \
    return ValueAndPushforward<R, R>{r, R(tangent)};                           \
  }
// NOLINTEND(bugprone-macro-parentheses)

CLAD_UNARY(sin, ::std::cos(x))
CLAD_UNARY(cos, -::std::sin(x))
CLAD_UNARY(tan, 1 + r * r)
CLAD_UNARY(asin, 1 / ::std::sqrt((1 - x) * (1 + x)))
CLAD_UNARY(acos, -1 / ::std::sqrt((1 - x) * (1 + x)))
CLAD_UNARY(atan, R(1) / (1 + x * x))
CLAD_UNARY(sinh, ::std::cosh(x))
CLAD_UNARY(cosh, ::std::sinh(x))
CLAD_UNARY(tanh, 1 / ::std::cosh(x) / ::std::cosh(x))
CLAD_UNARY(asinh, 1 / ::std::hypot(R(x), R(1)))
CLAD_UNARY(acosh, 1 / ::std::sqrt(x - 1) / ::std::sqrt(x + 1))
CLAD_UNARY(atanh, R(1) / ((1 - x) * (1 + x)))
CLAD_UNARY(exp, r)
CLAD_UNARY(exp2, ::std::log(R(2)) * r)
CLAD_UNARY(expm1, ::std::exp(x))
CLAD_UNARY(log, R(1) / x)
CLAD_UNARY(log2, 1 / ::std::log(R(2)) / x)
CLAD_UNARY(log10, 1 / ::std::log(R(10)) / x)
CLAD_UNARY(log1p, R(1) / (1 + x))
CLAD_UNARY(sqrt, R(0.5) / r)
CLAD_UNARY(cbrt, 1 / (3 * r * r))
CLAD_UNARY(erf, R(1.1283791670955126) * ::std::exp(-R(x) * x))
CLAD_UNARY(erfc, R(-1.1283791670955126) * ::std::exp(-R(x) * x))
CLAD_UNARY(lgamma, clad::digamma(R(x)))
CLAD_UNARY(tgamma, clad::digamma(R(x)) * r)
CLAD_UNARY(abs, (x > 0) - (x < 0))
CLAD_UNARY(fabs, (x > 0) - (x < 0))
CLAD_UNARY(floor, 0)
CLAD_UNARY(ceil, 0)
CLAD_UNARY(trunc, 0)
CLAD_UNARY(round, 0)

// A negative number has powers, but no logarithm.
CLAD_BINARY(pow,
            (y == 0 ? 0 : t_x * R(y) * ::std::pow(R(x), R(y) - 1)) +
                (x > 0 || (x < 0 && t_y != 0) ? t_y * r * ::std::log(R(x)) : 0))
CLAD_BINARY(atan2,
            (t_x * R(y) - t_y * R(x)) / ::std::hypot(x, y) / ::std::hypot(x, y))
CLAD_BINARY(hypot, r == 0 ? 0 : t_x * (x / r) + t_y * (y / r))
CLAD_BINARY(fmod, t_x - ::std::trunc(R(x) / y) * t_y)
CLAD_BINARY(fmax, x == y ? R(t_x + t_y) / 2 : r == x ? t_x : t_y)
CLAD_BINARY(fmin, x == y ? R(t_x + t_y) / 2 : r == x ? t_x : t_y)
CLAD_BINARY(fdim, x == y ? R(t_x - t_y) / 2 : x > y ? t_x - t_y : 0)
#undef CLAD_UNARY
#undef CLAD_BINARY

template <class T>
CLAD_HOST_DEVICE ValueAndPushforward<T, T> fma_pushforward(T x, T y, T z, T t_x,
                                                           T t_y, T t_z) {
  return {::std::fma(x, y, z), t_x * y + x * t_y + t_z};
}

} // namespace clad::custom_derivatives::std
