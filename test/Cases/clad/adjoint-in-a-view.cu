// An adjoint may be passed as a clad::array_ref, which has a header of its own.

// RUN: %build -O0 %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include <cstdio>
#ifndef PRIMAL_ONLY
#include "clad/Differentiator/ArrayRef.h"
#include "clad/Differentiator/Differentiator.h"
#endif

double volume(const double *edge) { return edge[0] * edge[1] * edge[2]; }

int main() {
  const double edge[3] = {2, 3, 7};
  bool ok = volume(edge) == 42;
#ifndef PRIMAL_ONLY
  double storage[3] = {};
  clad::array_ref<double> view(storage, 3);
  clad::gradient(volume).execute(edge, view);
  ok = ok && view.size() == 3 && *view == 21 && view[1] == 14 && view.slice(2, 1)[0] == 6;
#endif
  std::puts(ok ? "PASS" : "FAIL");
  return !ok;
}
