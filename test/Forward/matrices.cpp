// clad::hessian and clad::jacobian, and the containers that they fill.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "clad/Differentiator/Array.h"
#include "clad/Differentiator/ArrayRef.h"
#include "clad/Differentiator/Matrix.h"
#include "clad/Differentiator/Tape.h"

#include "clad/Differentiator/Differentiator.h"
#include "near.h"

#include <string>

double f(double x, double y) { return x * x * x * y + std::sin(y); }
void f_hessian(double x, double y, double *out);
void f_hessian_diagonal(double x, double y, double *out);

double chain(float scale, const double *v, int n) {
  double sum = 0;
  for (int i = 1; i < n; ++i)
    sum += scale * v[i - 1] * v[i] * v[i];
  return sum;
}

double consumes(double &x, int n) {
  x *= x;
  return x * n * n;
}

struct Well {
  double depth, calls;
  double at(double x, double y) {
    calls += 1;
    return calls * depth * x * x * y;
  }
  double operator()(double x) const { return depth * x * x * x; }
  void both(double x, double *out) const { out[0] = out[1] = depth * x * x; }
};

void hessians() {
  double h[4] = {1, 1, 1, 1};
  clad::hessian(f).execute(2, 3, h);
  EXPECT(h[0], 37);
  EXPECT(h[1], 13);
  EXPECT(h[2], 13);
  EXPECT(h[3], 1 - std::sin(3.0));
  f_hessian(2, 3, h);
  EXPECT(h[0], 73);
  clad::hessian<clad::opts::diagonal_only>(f).execute(
      2, 3, clad::array_ref<double>(h, 2));
  EXPECT(h[0], 36);
  f_hessian_diagonal(2, 3, h);
  EXPECT(h[1], -std::sin(3.0));

  // The inputs are scale, v[1] and v[2], whatever the string's order.
  const double v[] = {2, 3, 5, 7};
  const double want[9] = {0, 37, 79, 37, 2, 5, 79, 5, 3};
  double got[9] = {};
  clad::hessian(chain, "v[1:2], scale").execute(0.5, v, 4, got);
  for (int i = 0; i < 9; ++i)
    EXPECT(got[i], want[i]);

  double x = 3, mixed[4] = {};
  clad::hessian(consumes).execute(x, 2, mixed);
  EXPECT(x, 3);
  EXPECT(mixed[0], 8);
  EXPECT(mixed[1], 24);
  EXPECT(mixed[3], 18);

  Well well{5, 0};
  double ofMember[4] = {}, ofFunctor = 0;
  clad::hessian(&Well::at).execute(well, 2, 3, ofMember);
  EXPECT(ofMember[0], 30);
  EXPECT(ofMember[2], 20);
  clad::hessian(well).execute(2, &ofFunctor);
  EXPECT(ofFunctor, 60);
}

void products(double a, double b, double c, double *_clad_out_p) {
  _clad_out_p[0] = a * b;
  _clad_out_p[1] = _clad_out_p[0] * c;
}
void products_jac_0_2(double a, double b, double c, double *p,
                      clad::matrix<double> *d_p);

void step(double *state, double &clock, const double *rates) {
  state[0] *= state[1] * rates[0];
  clock += state[0];
}

void jacobians() {
  double p[2];
  clad::matrix<double> d_p(2, 7);
  clad::jacobian(products).execute(2, 3, 5, p, &d_p);
  EXPECT(d_p.cols(), 3);
  EXPECT(p[1], 30);
  EXPECT(d_p[0][1], 2);
  EXPECT(d_p(1, 0), 15);
  EXPECT(d_p(1, 2), 6);
  clad::jacobian(products, "a, c");
  products_jac_0_2(2, 3, 5, p, &d_p);
  EXPECT(d_p.cols(), 3);
  EXPECT(d_p(1, 1), 6);
  EXPECT(d_p(1, 2), 0);

  // The columns are state[0], state[1], clock and rates[0].
  double state[] = {2, 3}, clock = 1;
  const double rates[] = {5};
  clad::matrix<double> d_state(2, 0), d_rates(1, 0);
  clad::array<double> d_clock;
  clad::jacobian(step).execute(state, clock, rates, &d_state, &d_clock,
                               &d_rates);
  EXPECT(state[0], 30);
  EXPECT(clock, 31);
  EXPECT(d_state(0, 1), 10);
  EXPECT(d_state(1, 1), 1);
  EXPECT(d_clock[0], 15);
  EXPECT(d_clock[2], 1);
  EXPECT(d_clock[3], 6);
  EXPECT(d_rates(0, 3), 1);

  clad::jacobian(&Well::both, "x").execute(Well{5, 0}, 2, p, &d_p);
  EXPECT(d_p(1, 0), 20);
}

void arrays() {
  double storage[] = {1, 2, 3};
  clad::array_ref<double> view(storage, 3), one = storage, none;
  EXPECT(one.size() + none.size(), 1);
  EXPECT(view.slice(1, 2)[1], 3);

  clad::array<double> zeros(3), fives(3, 5), copy(storage, 3), list = {4, 5, 6};
  clad::array<double> mixed = (list - copy) * 2 + fives / copy - 1 / list + -zeros;
  EXPECT(mixed[1], 6 + 2.5 - 0.2);
  view += list;
  view *= 2;
  view -= 1;
  view /= fives;
  EXPECT(storage[2], 17.0 / 5);
  EXPECT(copy[2], 3);
  view = clad::array_ref<double>(list);
  EXPECT(*view, 4);
  EXPECT(view.ptr() == storage, true);
  double sum = 0;
  for (const double each : clad::array<double>(view))
    sum += each;
  EXPECT(sum, 15);
  EXPECT(clad::matrix<int>(2, 3, 7)[1].size(), 3);
  EXPECT(clad::zero_like(list).size(), 3);
  EXPECT(clad::zero_like(list)[2], 0);
}

void tapes() {
  static_assert(!std::is_copy_constructible_v<clad::tape<int>>);
  clad::tape<std::string> words;
  const std::string &first = clad::push(words, 40, 'a');
  for (int i = 1; i < 200; ++i)
    clad::push(words, std::to_string(i));
  for (int i = 199; i > 50; --i)
    EXPECT(std::stoi(clad::pop(words)), i);
  EXPECT(clad::back(words) == "50", true);
  EXPECT(first.size(), 40);
}

int main() {
  hessians();
  jacobians();
  arrays();
  tapes();
  return near::finish();
}
