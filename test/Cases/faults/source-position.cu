// A helper takes its caller's file and line as default arguments, for an error message.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

inline double checkedLog(double v, const char *file = __builtin_FILE(), int line = __builtin_LINE()) {
  if (v <= 0)
    std::printf("%s:%d: not positive\n", file, line);
  return std::log(v);
}

double f(const double *x) { return x[0] * checkedLog(x[1] + x[2]); }

int main() { return CHECK_HOST(f, 3); }
