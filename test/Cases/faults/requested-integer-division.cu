// A requested integer is differentiated as if real, so a division must not truncate the adjoint on its way.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#ifndef PRIMAL_ONLY
#include "clad/Differentiator/Differentiator.h"
#endif
#include <cstdio>

int pairs(int n) { return n * n / 2; }

int main() {
  bool ok = pairs(6) == 18;
#ifndef PRIMAL_ONLY
  int d = 0;
  clad::gradient(pairs, "n").execute(6, &d);
  std::printf("%d\n", d);
  ok = ok && d == 6;
#endif
  std::puts(ok ? "PASS" : "FAIL");
  return !ok;
}
