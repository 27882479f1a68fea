// Values travel as bytes, and one is passed through a function pointer.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

static double cube(double v) { return v * v * v; }
double (*volatile chosen)(double) = cube;

double f(const double *x) {
  double copy[4];
  auto *to = reinterpret_cast<unsigned char *>(copy);
  auto *from = reinterpret_cast<const unsigned char *>(x);
  for (size_t i = 0; i < sizeof copy; ++i)
    to[i] = from[i];
  return copy[0] * copy[1] + chosen(x[2]) + x[3];
}

int main() { return CHECK_HOST(f, 4); }
