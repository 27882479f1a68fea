// Only the standard's and CUDA's own functions are known by name. Those of the
// user, or of a library that is a system header, mean what their bodies say.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: {{^}}0 wrong

#include "agree.h"

#include "Inputs/numerics/math.h"
#include <iostream>

double math(double x) { return log(x, 3.0) + saturate(x) + mul(x, x) + rsqrt(x) + same_as_before(x); }

double printing(double x) {
  numerics::Total total;
  numerics::printf(total, x);
  numerics::to_string(x * x, &total.sum);
  total.fwrite(x);
  std::cout << total;
  return total.sum;
}

double memory(double x) {
  double to[2];
  const double from[2] = {x, x * x};
  memcpy(to, from, 2, 0.5);
  numerics::Total total = {to[1]};
  total.free();
  return total.sum * atomicMix(to, x) * to[0];
}

// CUDA has functions of these names and parameters, for which there are models.
double norm(int n, const double *v) { return n * v[0] * v[1]; }
double rnorm(int n, const double *v) { return n + v[0]; }
double modelled(double x) {
  const double v[] = {x, x * x};
  int exponent = 0;
  return norm(2, v) * rnorm(2, v) * std::frexp(5 * x, &exponent);
}

// The rule for the user's overload leaves the library's alone.
double exp(double x, int times);
namespace clad::custom_derivatives {
void exp_pullback(double x, int times, double d_result, double *d_x) { *d_x += d_result * times * ::exp(x); }
} // namespace clad::custom_derivatives
double exp(double x, int times) { return times * exp(x); }
double overloaded(double x) { return exp(x, 3) * exp(x) * std::exp(x); }

int main() {
  AGREE(math);
  AGREE(printing);
  AGREE(memory);
  AGREE(modelled);
  AGREE(overloaded);
  return report();
}
