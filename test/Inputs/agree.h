// AGREE(f) compares the gradient of `double f(double)` with finite differences,
// and its value with the function's. main returns report().
#pragma once

#include "clad/Differentiator/CheckGradient.h"

#include <cstdio>

inline int wrong = 0;

template <class Function, class Gradient>
void agree(const char *name, Function function, Gradient gradient) {
  const double x = 0.7;
  double slope = 0;
  const clad::CheckReport found = clad::check_gradient(function, gradient, x);
  const double value = gradient.execute(x, &slope);
  if (found && slope != 0 && std::fabs(value - function(x)) <= 1e-12 * std::fabs(value))
    return;
  std::printf("FAIL %s: value %g, slope %g\n%s\n", name, value, slope, found.text.c_str());
  ++wrong;
}

#define AGREE(f) agree(#f, f, clad::gradient(f))

inline int report() {
  std::printf("%d wrong\n", wrong);
  return wrong;
}
