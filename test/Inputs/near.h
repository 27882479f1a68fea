// Compares derivatives with formulas, or with finite differences.
#pragma once

#include <cmath>
#include <cstdio>

namespace near {

inline int failures = 0;

inline void expect(double got, double want, double tolerance, int line) {
  if (std::fabs(got - want) <= tolerance * (1 + std::fabs(want)))
    return;
  std::printf("FAIL at line %d: got %.17g, want %.17g\n", line, got, want);
  ++failures;
}

// The central difference of f at x, with an error of the fourth order.
template <class F>
double slope(F f, double x) {
  const double h = 1e-3;
  return (8 * (f(x + h) - f(x - h)) - (f(x + 2 * h) - f(x - 2 * h))) / (12 * h);
}

inline int finish() {
  std::puts(failures ? "FAIL" : "PASS");
  return failures != 0;
}

} // namespace near

#define EXPECT(got, want) near::expect(got, want, 1e-12, __LINE__)
#define EXPECT_ROUGHLY(got, want) near::expect(got, want, 1e-7, __LINE__)
