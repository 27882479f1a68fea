// A requested input whose gradient is always zero gets a warning, which names
// what cuts it off.

// REQUIRES: cuda
// RUN: %verify %s
// expected-note@* + {{out of the request}}

#include "clad/Differentiator/Differentiator.h"

#include <cmath>

double counts(double x, double y) {
  const int steps = int(10 * x); // expected-warning {{the gradient of 'counts' with respect to 'x' is always zero: it is converted to an integer}}
  return steps * y;
}

double rounds(const double *x, double y) {
  return std::floor(x[0]) * y; // expected-warning {{'x' is always zero: 'floor' has slope zero}}
}

double compares(double x, double y) {
  return x > 0 ? y : y * y; // expected-warning {{'x' is always zero: it is only compared}}
}

CLAD_NONDIFFERENTIABLE double frozen(double x);

double freezes(double x, double y) {
  return frozen(x) * y; // expected-warning {{'x' is always zero: 'frozen' is marked CLAD_NONDIFFERENTIABLE}}
}

double ignores(double x, double y) { return y; }

// Sizes, outputs and inputs that are only partly cut off get none.
void harmless(double *out, const double *in, int n) {
  for (int i = 0; i < n; ++i)
    out[i] = in[i] - std::floor(in[i]);
}

void requests() {
  clad::gradient(counts);
  clad::gradient(rounds);
  clad::gradient(compares);
  clad::gradient(freezes);
  clad::gradient(ignores);
  clad::gradient(ignores, "x, y"); // expected-warning {{'x' is always zero: no result depends on it}}
  clad::gradient(ignores, "y");
  clad::gradient(harmless);
}
