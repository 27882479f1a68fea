// The logarithm of a binomial coefficient in long double, through std::lgamma.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

double f(const double *x) {
  long double n = 20 * x[0] + 10, k = 3 * x[1];
  return std::lgamma(n + 1) - std::lgamma(k + 1) - std::lgamma(n - k + 1);
}

int main() { return CHECK_HOST(f, 2); }
