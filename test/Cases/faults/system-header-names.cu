// A library included with -isystem (as CMake does for imported targets) has functions of its own whose
// names CUDA or <cmath> also use. Their bodies must be differentiated. The line markers stand for it.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

# 1 "numerics.h" 1 3
inline double log(double x, double base) { return std::log(x) / std::log(base); }
inline double saturate(double x) { return x / (1 + x); }
inline double add(double a, double b) { return std::log(std::exp(a) + std::exp(b)); }
# 10 "system-header-names.cu" 2

double f(const double *x) { return log(x[0], 10.0) + saturate(x[1]) + add(x[2], x[3]); }

int main() { return CHECK_HOST(f, 4); }
