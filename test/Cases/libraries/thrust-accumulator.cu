// Thrust folds in the type that the operator returns, and converts to the initial value's type once, at
// the end. Here a whole number of steps comes from a sum of reals.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

#include <thrust/device_vector.h>
#include <thrust/reduce.h>

double f(const double *x) {
  thrust::device_vector<double> v(x, x + 8);
  const int steps = thrust::reduce(v.begin(), v.end(), 0, thrust::plus<double>());
  double value = thrust::reduce(v.begin(), v.end(), 0.0) / 8;
  for (int i = 0; i < steps; ++i)
    value = std::sin(value);
  return value;
}

int main() { return CHECK_HOST(f, 8); }
