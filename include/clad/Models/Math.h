// The math library's functions that take pointers, in terms of those that the
// table of rules has.
#pragma once

#include "../Runtime/Config.h"

#include <cmath>

// The plugin looks here only for CUDA's and the C library's own functions: a
// user's `norm` may mean anything.
namespace clad::builtin_models {

template <class T> CLAD_HOST_DEVICE T frexp_model(T x, int *exponent) {
  *exponent = x == 0 || !std::isfinite(x) ? 0 : std::ilogb(x) + 1;
  return std::ldexp(x, -*exponent);
}

template <class T> CLAD_HOST_DEVICE T remquo_model(T x, T y, int *quotient) {
  const T rest = std::remainder(x, y);
  // Three bits are promised.
  *quotient = int(std::round((std::fmod(x, 8 * y) - rest) / y)) % 8;
  return rest;
}

template <class T> CLAD_HOST_DEVICE T norm_model(int count, const T *values) {
  T length = 0;
  for (int i = 0; i < count; ++i)
    length = std::hypot(length, values[i]);
  return length;
}

template <class T> CLAD_HOST_DEVICE T rnorm_model(int count, const T *values) {
  return 1 / norm_model(count, values);
}

#define CLAD_SAME_MODEL(name, model)                                           \
  template <class... A> CLAD_HOST_DEVICE auto name##_model(A... arguments) {   \
    return model##_model(arguments...);                                        \
  }
CLAD_SAME_MODEL(frexpf, frexp)
CLAD_SAME_MODEL(frexpl, frexp)
CLAD_SAME_MODEL(remquof, remquo)
CLAD_SAME_MODEL(remquol, remquo)
CLAD_SAME_MODEL(normf, norm)
CLAD_SAME_MODEL(rnormf, rnorm)
#undef CLAD_SAME_MODEL

} // namespace clad::builtin_models
