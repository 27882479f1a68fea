// Rules by _pushforward. Each differs from its function's own derivative, so
// that it shows whether the rule was used.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "clad/Differentiator/Differentiator.h"
#include "near.h"

double steps(double x) { return std::floor(x); }
double blend(double x, const float &y, int n) { return x + y + n; }
void scale(double *v, int n, double by) {
  for (int i = 0; i < n; ++i)
    v[i] *= by;
}
double &corner(double *grid, int side) { return grid[side * side - 1]; }
double replaced(double x) { return x; }
double wraps(double x) { return std::pow(x, 3); }

struct Pair {
  double a, b;
  Pair(double a, double b) : a(a), b(b) {}
  explicit Pair(double both) : a(both), b(both) {}
  double sum(double weight) const { return weight * (a + b); }
  double operator%(double x) const { return a + x; }
};
Pair split(double x) { return {x, x}; }

namespace clad::custom_derivatives {
ValueAndPushforward<double, double> steps_pushforward(double x, double t) {
  return {steps(x), x * x * t};
}
template <class T>
ValueAndPushforward<T, T> blend_pushforward(T x, float y, int n, T t_x,
                                            float t_y, int t_n) {
  return {blend(x, y, n), 2 * t_x + 3 * t_y + 5 * t_n};
}
void scale_pushforward(double *v, int n, double by, double *t_v, int,
                       double t_by) {
  for (int i = 0; i < n; ++i) {
    t_v[i] = 10 * (t_v[i] * by + v[i] * t_by);
    v[i] *= by;
  }
}
ValueAndPushforward<double &, double &>
corner_pushforward(double *grid, int side, double *t_grid, int) {
  return {corner(grid, side), t_grid[0]};
}
ValueAndPushforward<Pair, Pair> split_pushforward(double x, double t) {
  return {split(x), {7 * t, 0}};
}
ValueAndPushforward<double, double> replaced_pushforward(double x, double t) {
  return {x, 2 * t};
}
ValueAndPushforward<double, double> wraps_pushforward(double x, double t) {
  return std::pow_pushforward(x, 3, 2 * t, 0);
}

namespace overrides {
ValueAndPushforward<double, double> replaced_pushforward(double x, double t) {
  return {x, 3 * t};
}
namespace std {
ValueAndPushforward<double, double> cbrt_pushforward(double x, double t) {
  return {::std::cbrt(x), 4 * t};
}
} // namespace std
} // namespace overrides

namespace class_functions {
ValueAndPushforward<double, double> sum_pushforward(const Pair *self,
                                                    double weight,
                                                    const Pair *t_self,
                                                    double t_weight) {
  return {self->sum(weight), t_self->a + 10 * t_self->b + 100 * t_weight};
}
ValueAndPushforward<double, double>
operator_percent_pushforward(const Pair *self, double x, const Pair *,
                             double t_x) {
  return {*self % x, 6 * t_x};
}
ValueAndPushforward<Pair, Pair> constructor_pushforward(Tag<Pair>, double both,
                                                        double t_both) {
  return {Pair(both), Pair(2 * t_both, 3 * t_both)};
}
void constructor_pullback(double, Pair *d_self, double *d_both) {
  *d_both += 2 * d_self->a + 3 * d_self->b;
}
} // namespace class_functions
} // namespace clad::custom_derivatives

double ofSteps(double x) { return x * steps(x); }
double ofBlend(double x, float y, int n) { return 2 * blend(x, y, n); }
double ofScale(double x) {
  double v[] = {1, x};
  scale(v, 2, x);
  return v[0] + v[1];
}
double ofCorner(double x) {
  double grid[] = {5 * x, 0, 0, x};
  return corner(grid, 2);
}
double ofMembers(double x) {
  const Pair constant(1, 2);
  return Pair(x, 2 * x).sum(x) + constant % x;
}
double ofConstructor(double x) {
  double sum = 0;
  for (int i = 0; i < 3; ++i) {
    const Pair made(x);
    sum += made.a + 10 * made.b;
  }
  return sum;
}

template <class Gradient>
double slopeBy(Gradient gradient, double x) {
  double slope = 0;
  gradient.execute(x, &slope);
  return slope;
}

void builtIn() {
  namespace rules = clad::custom_derivatives::std;
#define SAME(name, x)                                            \
  EXPECT(rules::name##_pushforward(x, 2.0).value, std::name(x)); \
  EXPECT_ROUGHLY(rules::name##_pushforward(x, 2.0).pushforward,  \
                 2 * near::slope([](double at) { return std::name(at); }, x));
  // clang-format off
  SAME(sin, 0.4) SAME(cos, 0.4) SAME(tan, 0.4) SAME(asin, 0.4) SAME(acos, 0.4)
  SAME(atan, 0.4) SAME(sinh, 0.4) SAME(cosh, 0.4) SAME(tanh, 0.4)
  SAME(asinh, 0.4) SAME(acosh, 1.4) SAME(atanh, 0.4) SAME(exp, 0.4)
  SAME(exp2, 0.4) SAME(expm1, 0.4) SAME(log, 0.4) SAME(log2, 0.4)
  SAME(log10, 0.4) SAME(log1p, 0.4) SAME(sqrt, 0.4) SAME(cbrt, 0.4)
  SAME(erf, 0.4) SAME(erfc, 0.4) SAME(lgamma, 1.4) SAME(tgamma, 1.4)
  SAME(abs, -0.4) SAME(fabs, -0.4) SAME(floor, 0.4) SAME(ceil, 0.4)
  SAME(trunc, 0.4) SAME(round, 0.4)
  // clang-format on
#define SAME2(name, x, y)                                               \
  EXPECT_ROUGHLY(rules::name##_pushforward(x, y, 2.0, 3.0).pushforward, \
                 near::slope([](double t) { return std::name((x) + 2 * t, (y) + 3 * t); }, 0));
      // clang-format off
  SAME2(pow, 1.4, 0.3) SAME2(atan2, 1.4, 0.3) SAME2(hypot, 1.4, 0.3)
  SAME2(fmod, 1.4, 0.3) SAME2(fmax, 1.4, 0.3) SAME2(fmin, 1.4, 0.3)
  SAME2(fdim, 1.4, 0.3)
      // clang-format on
      EXPECT(rules::fma_pushforward(2.0, 3.0, 4.0, 1.0, 10.0, 100.0).pushforward,
             123);
}

int main() {
  EXPECT(clad::differentiate(ofSteps).execute(2.5), 2 + 2.5 * 6.25);
  EXPECT(slopeBy(clad::gradient(ofSteps), 2.5), 2 + 2.5 * 6.25);
  // That is x^2 from the rule, and the slope of x^3.
  EXPECT(clad::differentiate<2>(ofSteps).execute(2.5), 4 * 6.25);
  double second = 0;
  clad::hessian(ofSteps).execute(2.5, &second);
  EXPECT(second, 4 * 6.25);

  EXPECT(clad::jvp(ofBlend).execute(1, 2, 3, 1, 10, 100).pushforward, 1064);
  double d_x = 0;
  float d_y = 0;
  int d_n = 0;
  clad::gradient(ofBlend).execute(1, 2, 3, &d_x, &d_y, &d_n);
  EXPECT(d_x + 10 * d_y + 100 * d_n, 1064);

  EXPECT(clad::differentiate(ofScale).execute(3), 70);
  EXPECT(clad::differentiate(ofCorner).execute(3), 5);
  EXPECT(clad::differentiate(ofMembers).execute(3), 127);
  EXPECT(clad::differentiate(ofConstructor).execute(3), 96);
  EXPECT(slopeBy(clad::gradient(ofConstructor), 3), 96);
  EXPECT(clad::differentiate([](double x) { return split(x).a; })(3), 7);
  EXPECT(clad::differentiate([](double x) { return replaced(x); })(3), 3);
  EXPECT(clad::differentiate([](double x) { return std::cbrt(x); })(3), 4);
  EXPECT(clad::differentiate([](double x) { return wraps(x); })(2), 24);
  EXPECT(clad::differentiate<2>([](double x) { return wraps(x); })(2), 24);
  builtIn();
  return near::finish();
}
