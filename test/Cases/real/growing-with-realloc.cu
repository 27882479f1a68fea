// A buffer starts null, grows with realloc, and is then cut back.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

double f(const double *x) {
  double *trail = nullptr;
  for (int n = 0; n < 5; ++n) {
    trail = static_cast<double *>(std::realloc(trail, (n + 1) * sizeof(double)));
    trail[n] = n ? std::sin(trail[n - 1]) * x[n] : x[0];
  }
  trail[1] *= trail[4];
  trail = static_cast<double *>(std::realloc(trail, 2 * sizeof(double)));
  double result = trail[0] * trail[1];
  std::free(trail);
  return result;
}

int main() { return CHECK_HOST(f, 5); }
