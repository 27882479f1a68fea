// A bisection gets its derivative from a _pushforward rule. The rule must be used, or refused.

// RUN: %verify %s

#include "check.h"

double root(double a) {
  double low = 0, high = 2;
  for (int k = 0; k < 60; ++k) {
    double middle = (low + high) / 2;
    if (middle * middle > a)
      high = middle;
    else
      low = middle;
  }
  return low;
}

namespace clad::custom_derivatives {
struct ValueAndSlope {
  double value, pushforward;
};
ValueAndSlope root_pushforward(double a, double d_a) { return {root(a), d_a / (2 * root(a))}; }
} // namespace clad::custom_derivatives

double loss(const double *x) {
  // expected-error@+2 {{'clad::custom_derivatives::root_pushforward' cannot serve 'root'}}
  // expected-note@+1 {{define 'clad::custom_derivatives::root_pullback'}}
  return root(x[0]) * x[1];
}

// expected-note@+1 {{in 'loss', whose gradient is requested here}}
int main() { return CHECK_HOST(loss, 2); }
