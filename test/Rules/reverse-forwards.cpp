// Rules that run in the forward sweep, and the rest of what Clad's users write
// about a function. Each rule differs from the function's own derivative.

// RUN: %build -Wall -Werror %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "clad/Differentiator/Differentiator.h"
#include "near.h"

#ifndef __clang_analyzer__
static_assert(__CLAD__);
#endif

CUDA_HOST_DEVICE double &corner(double *grid, int side) { return grid[side * side - 1]; }
double *middle(double *v, int n);
double noisy(double x) { return x; }
double &plain(double &x) { return x; }

struct Row {
  double cells[3];
  double &operator[](int i) { return cells[i]; }
};

struct Scaled {
  double value;
  explicit Scaled(double x) : value(x) {}
  Scaled(double x, double y) : value(x * y) {}
};

struct Doubler {
  double operator()(double x) const { return 2 * x; }
  void operator_call_pullback(double, double d_result, Doubler *, double *d_x) const {
    *d_x += 7 * d_result;
  }
};

template <class T, int N>
struct Peak {
  T highest = 0;
  T see(T v) { return highest = v > highest ? v : highest; }
};
CLAD_NONDIFFERENTIABLE_TYPE(Peak<double, 2>)

int pullbacks = 0, draws = 0;

namespace clad::custom_derivatives {
ValueAndAdjoint<double &, double &> corner_reverse_forw(double *grid, int side, double *d_grid, int) {
  return {corner(grid, side), d_grid[0]};
}
void corner_pullback(double *, int, double *, int *) { ++pullbacks; }

ValueAndAdjoint<double *, double *> middle_reverse_forw(double *v, int n, double *d_v,
                                                        int) elidable_reverse_forw;

ValueAndAdjoint<double, double> noisy_reverse_forw(double x, double, pullback_state<int> &state,
                                                   restore_tracker &tracker) {
  tracker.store(x);
  state.data = ++draws;
  return {x * state.data, 0};
}
void noisy_pullback(double, double d_result, double *d_x, pullback_state<int> state) {
  *d_x += state.data * d_result;
}

ValueAndAdjoint<double &, double &> plain_reverse_forw(double &x, double &d_x) { return {x, d_x}; }

namespace class_functions {
ValueAndAdjoint<double &, double &> operator_subscript_reverse_forw(Row *self, int i, Row *d_self, int) {
  return {(*self)[i], (*d_self)[2 - i]};
}
void operator_subscript_pullback(Row *, int, Row *, int *) {}

ValueAndAdjoint<Scaled, Scaled> constructor_reverse_forw(Tag<Scaled>, double x, double) {
  return {Scaled(4 * x), Scaled(0)};
}
void constructor_pullback(double, Scaled *d_self, double *d_x) { *d_x += 4 * d_self->value; }
} // namespace class_functions
} // namespace clad::custom_derivatives

double ofCorner(double x) {
  double grid[] = {5 * x, 0, 0, x};
  return corner(grid, 2);
}

double ofMiddle(double x) {
  double v[] = {x, 2 * x, 3 * x};
  *middle(v, 3) *= x;
  return v[1];
}

double ofNoise(double x) {
  double sum = 0;
// NOLINTNEXTLINE(clang-diagnostic-unknown-pragmas): the plugin knows it.
#pragma clad checkpoint loop
  for (int i = 1; i <= 3; ++i)
    sum += i * noisy(x);
  return sum;
}

double ofRow(double x) {
  Row row = {{x, 2 * x, 3 * x}};
  return row[0];
}

template <int N>
double ofPeak(double x) {
  Peak<double, N> peak;
  return x * x / peak.see(x);
}

template <class Gradient>
double slopeBy(Gradient gradient, double x) {
  double slope = 0;
  gradient.execute(x, clad::array_ref<double>(&slope));
  return slope;
}

int main() {
  EXPECT(slopeBy(clad::gradient(ofCorner), 3), 5);
  EXPECT(pullbacks, 1);
  EXPECT(slopeBy(clad::gradient(ofMiddle), 3), 12);
  EXPECT(slopeBy(clad::gradient(ofNoise), 3), 1 + 4 + 9);
  EXPECT(slopeBy(clad::gradient(ofRow), 3), 3);
  EXPECT(slopeBy(clad::gradient([](double x) { return plain(x) * x; }), 3), 6);
  EXPECT(slopeBy(clad::gradient([](double x) { return Doubler()(x); }), 3), 7);
  EXPECT(slopeBy(clad::gradient([](double x) { return Scaled(x).value * Scaled(x, 2).value; }), 3), 48);
  EXPECT(slopeBy(clad::gradient(ofPeak<2>), 4), 2);
  EXPECT(slopeBy(clad::gradient(ofPeak<3>), 4), 1);
  EXPECT(clad::differentiate(ofPeak<2>).execute(4), 2);

  clad::restore_tracker tracker;
  for (int i = 0; i < 2; ++i) {
    tracker.store(draws);
    draws += 10;
  }
  tracker.restore();
  EXPECT(draws, 3);
  return near::finish();
}

double *elsewhere(double *v, int n) asm("_Z6middlePdi");
double *elsewhere(double *v, int n) { return v + n / 2; }
