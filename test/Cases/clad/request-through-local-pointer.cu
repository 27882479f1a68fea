// The requested function is named through a local pointer that is not const, but is never changed.

// RUN: %build -O0 %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include <cstdio>
#ifndef PRIMAL_ONLY
#include "clad/Differentiator/Differentiator.h"
#endif

double cube(double x) { return x * x * x; }
struct Spring {
  double k;
  double energy(double x) const { return k * x * x / 2; }
};

int main() {
  auto function = &cube;
  auto member = &Spring::energy;
  Spring spring{6};
  bool ok = function(2) == 8 && (spring.*member)(2) == 12;
#ifndef PRIMAL_ONLY
  double d[2] = {};
  Spring d_spring{};
  clad::gradient(function).execute(2, &d[0]);
  clad::gradient(member).execute(spring, 2, &d_spring, &d[1]);
  ok = ok && d[0] == 12 && d[1] == 12 && d_spring.k == 2;
#endif
  std::puts(ok ? "PASS" : "FAIL");
  return !ok;
}
