// The functions of thrust::complex that look at the bits of their arguments.
// Its others are written in terms of these.
#pragma once

#include "../Models/Complex.h"

namespace clad::custom_derivatives::thrust {

#define CLAD_COMPLEX_MODEL(name)                                               \
  template <class C, class = decltype(::std::declval<C>().imag())>             \
  CLAD_HOST_DEVICE C name##_model(const C &z) {                                \
    return complex_math::join<C>(complex_math::name(complex_math::split(z)));  \
  }
CLAD_COMPLEX_MODEL(exp)
CLAD_COMPLEX_MODEL(log)
CLAD_COMPLEX_MODEL(sqrt)
CLAD_COMPLEX_MODEL(sin)
CLAD_COMPLEX_MODEL(cos)
CLAD_COMPLEX_MODEL(tan)
CLAD_COMPLEX_MODEL(sinh)
CLAD_COMPLEX_MODEL(cosh)
CLAD_COMPLEX_MODEL(tanh)
#undef CLAD_COMPLEX_MODEL

} // namespace clad::custom_derivatives::thrust
