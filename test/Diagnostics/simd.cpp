// The host's SIMD types have no derivative, and must not hide one.

// REQUIRES: eigen, x86
// RUN: not %build %eigen -fsyntax-only -ferror-limit=0 %s 2>&1 | FileCheck %s
// CHECK: error: cannot differentiate values of type
// CHECK: note: in 'squaredLength', whose gradient is requested here
// CHECK: define EIGEN_DONT_VECTORIZE
// CHECK: note: in 'root', whose gradient is requested here

// RUN: %build %eigen -DEIGEN_DONT_VECTORIZE %s -o %t
// RUN: %run %t

#include "agree.h"

#include <Eigen/Core>
#include <xmmintrin.h>

double squaredLength(double x) {
  const Eigen::Vector3d v(x, 1, x * x);
  return v.dot(v);
}

// NOLINTNEXTLINE(portability-simd-intrinsics)
double root(double x) { return x + _mm_cvtss_f32(_mm_sqrt_ss(_mm_set_ss(float(x)))); }

int main() {
  AGREE(squaredLength);
#ifndef EIGEN_DONT_VECTORIZE
  AGREE(root);
#endif
  return report();
}
