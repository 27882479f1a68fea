// clad::jvp and clad::hvp of plain C++: their arguments, zeros, and the second
// derivatives of the math rules that call helpers.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: takes 2 arguments after the function's own, 1 for each requested parameter, but was given 1
// CHECK: tangent 2 of 'mix' has the wrong type
// CHECK: tangent 2 of 'mix' is null, or is the argument itself
// CHECK: adjoint argument 1 {{.*}} is null
// CHECK: is also reached under another name
// CHECK: PASS

#include "clad/Differentiator/Differentiator.h"
#include "near.h"

#include <malloc.h>
#include <vector>

double mix(float a, const double *v, int n) { return a * v[0] * v[n]; }

void update(std::vector<double> &state, const double &rate) {
  for (double &each : state)
    each *= each * rate;
}

struct Spring {
  double k;
  double operator()(double x) const { return k * x * x; }
};

double twoNames(double x, double &scratch, const double &same) {
  scratch = x * x;
  return scratch * same;
}

double table[3];
double throughGlobal(double x, int i) {
  table[1] = x * x;
  return table[i] * x;
}

// It gives up if what it has freed is still held.
double churn(double x) {
  const size_t before = mallinfo2().uordblks;
  for (int i = 0; i < 1000; ++i) {
    std::vector<double> copies(1000, x);
    x = copies[i];
  }
  return mallinfo2().uordblks > before + 1000000 ? 0 : x;
}

void arguments() {
  const double v[] = {2, 3}, t_v[] = {1, 10};
  const auto [value, slope] = clad::jvp(mix, "v, a").execute(5, v, 1, 100, t_v);
  EXPECT(value, 30);
  EXPECT(slope, 600 + 15 + 100);

  float d_a = 1, h_a = 1;
  double d_v[2] = {}, h_v[2] = {};
  EXPECT(clad::hvp(mix, "a, v")(5, v, 1, 100, t_v, &d_a, d_v, &h_a, h_v), 30);
  EXPECT(d_a, 7);
  EXPECT(d_v[1], 10);
  EXPECT(h_a, 24);
  EXPECT(h_v[0], 350);

  std::vector<double> state = {3}, t_state = {1};
  clad::jvp(update).execute(state, 2, t_state, 10);
  EXPECT(state[0], 18);
  EXPECT(t_state[0], 102);

  Spring spring{3};
  EXPECT(clad::jvp(spring).execute(2, 1).pushforward, 12);
  EXPECT(clad::jvp(spring, "this").execute(2, Spring{1}).pushforward, 4);
  EXPECT(clad::jvp(throughGlobal, "x").execute(2, 1, 1).pushforward, 12);
  EXPECT(clad::jvp(churn).execute(2, 1).pushforward, 1);
}

template <class Call>
void show(Call call) {
  try {
    call();
  } catch (const clad::Error &error) {
    std::puts(error.what());
  }
}

void mistakes() {
  double v[] = {2, 3}, w[2] = {}, *none = nullptr;
  const auto jvp = clad::jvp(mix, "a, v");
  show([&] { jvp.execute(5, v, 1, 1); });
  show([&] { jvp.execute(5, v, 1, 1, 1); });
  show([&] { jvp.execute(5, v, 1, 1, v); });
  show([&] { clad::hvp(mix, "v").execute(5, v, 1, w, none, w); });
  show([&] { clad::jvp(twoNames, "x").execute(5, v[0], v[0], 1); });
}

void zeros() {
  const auto root = clad::jvp([](double x, double y) { return x + std::sqrt(y); });
  EXPECT(root.execute(1, 0, 1, 0).pushforward, 1);
  const auto sigmoid = [](float x) { return 1 / (1 + std::exp(-x)); };
  EXPECT(clad::differentiate(sigmoid).execute(-100), 0);
  // A tangent of zero still has its part in the gradient.
  double d[2] = {}, h[2] = {};
  clad::hvp([](double x, double y) { return x * y; }).execute(0, 3, 0, 1, &d[0], &d[1], &h[0], &h[1]);
  EXPECT(d[0], 3);
  EXPECT(h[0], 1);
}

// Each order against the differences of the one before.
#define ORDERS(formula, at)                                                 \
  {                                                                         \
    const auto f = [](double x) { return formula; };                        \
    const auto first = clad::differentiate(f);                              \
    const auto second = clad::differentiate<2>(f);                          \
    double hessian = 0;                                                     \
    clad::hessian(f).execute(at, &hessian);                                 \
    EXPECT_ROUGHLY(first(at), near::slope(f, at));                          \
    EXPECT_ROUGHLY(second(at), near::slope(first, at));                     \
    EXPECT(hessian, second(at));                                            \
    EXPECT_ROUGHLY(clad::differentiate<3>(f)(at), near::slope(second, at)); \
  }

void math() {
  ORDERS(std::pow(x, x / 3) + std::pow(x, 2.3), 1.7)
  ORDERS(std::lgamma(x) + std::tgamma(x - 2), 1.4)
  ORDERS(std::ldexp(x * x * x, 3) / std::hypot(x, 2), 0.7)
  ORDERS(std::atan2(x, 1 - x) + std::atan(x) * std::tanh(x), -0.6)
  ORDERS(std::fmax(std::erf(x), x * x) + std::fabs(x) * std::asinh(x), 0.5)
}

int main() {
  arguments();
  mistakes();
  zeros();
  math();
  return near::finish();
}
