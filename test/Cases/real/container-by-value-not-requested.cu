// A vector is taken by value and not requested, and the function uses its own copy as a workspace.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include <cstdio>
#include <vector>
#ifndef PRIMAL_ONLY
#include "clad/Differentiator/Differentiator.h"
#endif

double decayed(double rate, std::vector<double> levels) {
  double sum = 0;
  for (double &level : levels)
    level *= rate;
  for (double level : levels)
    sum += level * level;
  return sum;
}

int main() {
  const std::vector<double> levels{1, 2, 3};
  bool ok = decayed(0.5, levels) == 3.5;
#ifndef PRIMAL_ONLY
  double d = 0;
  clad::gradient(decayed, "rate").execute(0.5, levels, &d);
  ok = ok && d == 14 && levels[2] == 3;
#endif
  std::puts(ok ? "PASS" : "FAIL");
  return !ok;
}
