// A function of one real whose only rule is a pushforward: reverse mode uses it, with a tangent of 1.

// RUN: %build -O0 %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#ifndef PRIMAL_ONLY
#include "clad/Differentiator/Differentiator.h"
#endif
#include <cmath>
#include <cstdio>

double quantise(double v) { return std::round(4 * v) / 4; }

#ifndef PRIMAL_ONLY
namespace clad::custom_derivatives {
ValueAndPushforward<double, double> quantise_pushforward(double v, double tangent) {
  return {quantise(v), tangent}; // straight through
}
} // namespace clad::custom_derivatives
#endif

double loss(double x) { return 3 * quantise(x * x); }

int main() {
  bool ok = loss(2) == 12;
#ifndef PRIMAL_ONLY
  double d = 0;
  clad::gradient(loss).execute(2, &d);
  ok = ok && d == 12;
#endif
  std::puts(ok ? "PASS" : "FAIL");
  return !ok;
}
