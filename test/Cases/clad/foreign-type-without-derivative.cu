// A class that cannot be edited is marked from outside, and what its members return is then constant.

// RUN: %build -O0 %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include <cstdio>
#ifndef PRIMAL_ONLY
#include "clad/Differentiator/Differentiator.h"
#endif

template <class T, int N>
struct Peak {
  T highest = 0;
  T see(T v) { return highest = v > highest ? v : highest; }
};
#ifndef PRIMAL_ONLY
CLAD_NONDIFFERENTIABLE_TYPE(Peak<double, 2>)
#endif

double scaled(double x) {
  Peak<double, 2> peak;
  return x * x / peak.see(x);
}

int main() {
  bool ok = scaled(4) == 4;
#ifndef PRIMAL_ONLY
  double d = 0;
  clad::gradient(scaled).execute(4, &d);
  ok = ok && d == 2;
#endif
  std::puts(ok ? "PASS" : "FAIL");
  return !ok;
}
