// A bisection gets its derivative from a _pushforward rule. The rule must be used, or refused.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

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
  return root(x[0]) * x[1];
}

int main() { return CHECK_HOST(loss, 2); }
