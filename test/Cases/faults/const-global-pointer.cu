// A global pointer is const, but what it points to is redrawn by a function at each step.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"
#include <random>

constexpr int n = 16;
double *const noise = new double[n];

void redraw(int step) {
  std::mt19937 engine(step);
  for (int i = 0; i < n; ++i)
    noise[i] = std::uniform_real_distribution<double>(1, 2)(engine);
}

double loss(const double *x) {
  double s = 0;
  for (int step = 0; step < 4; ++step) {
    redraw(step);
    for (int i = 0; i < n; ++i)
      s += sin(noise[i] * x[i]);
  }
  return s;
}

int main() { return CHECK_HOST(loss, n); }
