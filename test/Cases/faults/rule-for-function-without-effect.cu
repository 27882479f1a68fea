// A pullback is called even if the function's visible body changes nothing: here a hook that clips the adjoint.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#ifndef PRIMAL_ONLY
#include "clad/Differentiator/Differentiator.h"
#endif
#include <cmath>
#include <cstdio>

void clipAdjoint(double *, int) {}

#ifndef PRIMAL_ONLY
namespace clad::custom_derivatives {
void clipAdjoint_pullback(double *, int n, double *d_v) {
  for (int i = 0; i < n; ++i)
    d_v[i] = ::std::fmin(d_v[i], 1.0);
}
} // namespace clad::custom_derivatives
#endif

double loss(const double *x) {
  double hidden[2] = {2 * x[0], 3 * x[1]};
  clipAdjoint(hidden, 2);
  return 50 * hidden[0] + 0.5 * hidden[1];
}

int main() {
  const double x[2] = {1, 2};
  bool ok = loss(x) == 103;
#ifndef PRIMAL_ONLY
  double d[2] = {};
  clad::gradient(loss, "x").execute(x, d);
  std::printf("%g %g\n", d[0], d[1]);
  ok = ok && d[0] == 2 && d[1] == 1.5;
#endif
  std::puts(ok ? "PASS" : "FAIL");
  return !ok;
}
