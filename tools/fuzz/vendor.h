// A library whose names CUDA or <cmath> also use, with other meanings. Programs
// include it as a system header. Each result lies between -2 and 2.
#pragma once

#include "dual.h"

template <class T> ANYWHERE T add(T a, T b) { return sin(a + a * b); }
template <class T> ANYWHERE T mul(T a, T b) { return sin(a) * cos(b); }
template <class T> ANYWHERE T saturate(T a) { return a / (1.0 + a * a); }
template <class T> ANYWHERE T log(T a, T base) {
  return log(2.0 + sin(a)) / log(4.0 + cos(base));
}
template <class T> ANYWHERE T exp(T a, T rate) {
  return exp(-(a * a) * (rate * rate));
}
template <class T> ANYWHERE T fmax(T a, T b, T blend) {
  return tanh(a + sin(blend) * b);
}
