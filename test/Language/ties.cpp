// Every spelling of a maximum shares a tie, and a stable formula has its true
// slope where its kinks meet.

// RUN: %build -std=c++17 %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK-NOT: FAIL
// CHECK: PASS

#include "clad/Differentiator/Differentiator.h"

#include <algorithm>
#include <cmath>
#include <cstdio>

static bool agrees = true;

template <class Gradient>
void expect(const char *what, const Gradient &gradient, double at, double first, double second) {
  double x[] = {at, at}, dx[] = {0, 0};
  gradient.execute(x, dx);
  if (std::fabs(dx[0] - first) < 1e-7 && std::fabs(dx[1] - second) < 1e-7)
    return;
  std::printf("FAIL %s: %g and %g, not %g and %g\n", what, dx[0], dx[1], first, second);
  agrees = false;
}

// Both x[0] and x[1] are \p at.
#define EXPECT(at, first, second, ...) \
  expect(#__VA_ARGS__, clad::gradient([](double *x) -> double { __VA_ARGS__; }), at, first, second)

double larger(double a, double b) {
  if (a > b)
    return a;
  return b;
}

double limited(double v, double low, double high) {
  if (v < low)
    return low;
  if (v > high)
    return high;
  return v;
}

int lastIndex;
bool wasPositive;

int main() {
  using std::exp, std::fabs, std::log1p;
  // clang-format off
  EXPECT(2, 0.5, 0.5, return std::fmax(x[0], x[1]));
  EXPECT(2, 0.5, 0.5, return fminf(x[0], x[1]));
  EXPECT(2, 0.5, -0.5, return std::fdim(x[0], x[1]));
  EXPECT(2, 0.5, 0.5, return x[0] > x[1] ? x[0] : x[1]);
  EXPECT(2, 0.5, 0.5, return !(x[0] <= x[1]) ? x[1] : x[0]);
  EXPECT(2, 0.5, 0.5, return x[0] - x[1] >= 0 ? x[0] : x[1]);
  EXPECT(2, 0.5, 0.5, return larger(x[0], x[1]));
  EXPECT(2, 0.5, 0.5, return std::max(x[0], x[1]));
  EXPECT(2, 0.5, 0.5, return std::min(std::max(x[0], x[1]), 7.0));
  EXPECT(2, 0.75, 0.25, return std::max(std::max(x[0], x[1]), x[0]));
  EXPECT(2, 0.5, 0.5, double a = x[0], b = x[1]; return std::min(a, b));
  EXPECT(2, 0.5, 0.5, return std::clamp(x[0], x[1], 5.0));
  EXPECT(2, 0.5, 0.5, return std::clamp(x[0], -5.0, x[1]));
  EXPECT(2, 0.5, 0.5, return limited(x[0], x[1], 5));
  EXPECT(2, 0.5, 0.5, return limited(x[0], -5, x[1]));
  EXPECT(2, 0.5, 0.5, double v = x[0]; if (v < x[1]) v = x[1]; else if (v > 5) v = 5; return v);
  EXPECT(2, 0.5, 0.5, double m = -INFINITY; for (int i = 0; i < 2; ++i) if (x[i] > m) m = x[i]; return m);
  EXPECT(2, 0.5, 0.5, if (x[1] > x[0]) x[0] = x[1]; return x[0]);
  EXPECT(0, 0.5, 0, if (x[0] > 0) x[1] = x[0]; else x[1] = 0; return x[1]);
  EXPECT(2, 0.5, 0.5, double a = x[0], b = x[1]; return std::isnan(a) || a > b ? a : b);
  EXPECT(2, 0.5, 0.5, double a = x[0], b = x[1]; return a < b || a != a ? a : b);
  EXPECT(2, 0.5, 0.5, double m = x[0], b = x[1]; if (lastIndex >= 0 && b > m) m = b; return m);
  EXPECT(0, 0.5, 0, float v = x[0]; return v > 0.0 ? v : 0.0f);
  EXPECT(0, 0, 0, return x[0] < 0 ? -x[0] : x[0]);

  // The comparison decides more, or its arms are not what it compares.
  EXPECT(2, 1, 0, double m = -INFINITY; for (int i = 0; i < 2; ++i) if (x[i] > m) { m = x[i]; lastIndex = i; } return m);
  EXPECT(2, 1, 0, return std::max({x[0], x[1], 1.0}));
  EXPECT(2, 1, 0, double m = x[0], b = x[1]; if (lastIndex < 0 && b > m) m = b; return m);
  EXPECT(0, 0.1, 0, return x[0] > 0 ? x[0] : 0.1 * x[0]);
  EXPECT(0, 0, 1, return x[0] > 0 ? x[0] : x[1]);
  EXPECT(2, 0, 1, return x[0] < x[1] ? x[1] : 1 < x[0] ? x[1] + 1 : x[0]);

  // Softplus, and its kin.
  EXPECT(0, 0.5, 0, return (x[0] > 0 ? x[0] : 0) + log1p(exp(-fabs(x[0]))));
  EXPECT(0, 0.5, 0, return std::max(x[0], 0.0) + log1p(exp(-std::abs(x[0]))));
  EXPECT(0, 0.5, 0, return std::fmax(x[0], 0) + log1p(exp(x[0] > 0 ? -x[0] : x[0])));
  EXPECT(0, 0.5, 0, return std::fmax(x[0], 0) + log1p(exp(std::min(x[0], -x[0]))));
  EXPECT(0, 0.5, 0, return std::fmax(x[0], 0) + log1p(x[0] > 0 ? exp(-x[0]) : exp(x[0])));
  EXPECT(0, 0.5, 0, return x[0] > 0 ? x[0] + log1p(exp(-x[0])) : log1p(exp(x[0])));
  EXPECT(0, 0.5, 0, const double sign = x[0] >= 0 ? 1 : -1; return fmax(x[0], 0) + log1p(exp(-sign * x[0])));
  EXPECT(0, 0.5, 0, return x[0] * (x[0] > 0) + log1p(exp(-fabs(x[0]))));
  EXPECT(0, 0.5, 0, return (x[0] > 0 ? x[0] : 0) + log1p(exp(x[0] >= 0 ? -x[0] : x[0])));
  EXPECT(0, 0.5, 0, double m = std::max(-x[0], 0.0); return x[0] + m + std::log(exp(-m) + exp(-x[0] - m)));
  EXPECT(0, 0.5, 0, wasPositive = x[0] > 0; return (x[0] > 0 ? x[0] : 0) + log1p(exp(-fabs(x[0]))));
  EXPECT(0, 0.5, 0, return std::fmin(x[0], 0) - log1p(exp(-fabs(x[0]))));
  EXPECT(3, 0.5, 0.5, return std::max(x[0], x[1]) + log1p(exp(-fabs(x[0] - x[1]))));
  EXPECT(3, 0.5, 0.5, double a = x[0], b = x[1]; if (a < b) std::swap(a, b); return a + log1p(exp(b - a)));
  EXPECT(3, 0.5, 0.5, double a = x[0], b = x[1]; return std::fmax(a, b) + log1p(exp(a > b ? b - a : a - b)));
  EXPECT(0, 0.25, 0, double e = exp(-fabs(x[0])); return x[0] >= 0 ? 1 / (1 + e) : e / (1 + e));
  EXPECT(0, 0.25, 0, double e = exp(-fabs(x[0])); return (x[0] > 0 ? 1 : e) / (1 + e));
  EXPECT(0, 1, 0, return std::fmax(x[0], 0) + std::expm1(std::fmin(x[0], 0)));
  EXPECT(0, 1, 0, return std::copysign(log1p(fabs(x[0])), x[0]));
  EXPECT(0, 1, 0, double t = exp(-2 * fabs(x[0])); return (x[0] < 0 ? -1 : 1) * (1 - t) / (1 + t));
  // clang-format on
  std::puts(agrees ? "PASS" : "FAIL");
  return !agrees;
}
