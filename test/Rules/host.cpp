// Rules for host functions. Each function's body goes through the bits of its
// numbers, so only its rule can give a derivative.

// RUN: %cuclad -O1 %s -o %t
// RUN: %t | FileCheck %s
// CHECK-NOT: FAIL
// CHECK: refused: {{.*}}'relink' has a rule, so it may not change the pointers
// CHECK: 9 passed

#include "clad/Differentiator/Differentiator.h"

#include <cmath>
#include <cstdio>
#include <vector>

CLAD_NONDIFFERENTIABLE double hidden(double x) { return x; }

constexpr int N = 6;

namespace geo::plane {

struct Point {
  double x, y;
  int tag;
};

Point polar(double r, double angle) { return {hidden(r * std::cos(angle)), hidden(r * std::sin(angle)), 1}; }
Point operator*(Point p, double s) { return {hidden(p.x * s), hidden(p.y * s), p.tag}; }

template <int Power, class T>
T raise(T x) { return T(hidden(std::pow(x, Power))); }

} // namespace geo::plane

using geo::plane::Point;

struct Filter {
  double state, gain;
  double step(double in) { return state = hidden(gain * state + in); }
};

template <class T>
struct Line {
  T slope;
  const T *offsets;
  T operator()(T x, int i) const { return hidden(slope * x + offsets[i]); }
};

// Has the name of Filter's member, and no rule.
struct Plain {
  double gain;
  double step(double in) const { return gain * in * in; }
};

double energy(const std::vector<double> &v) {
  double sum = 0;
  for (const double value : v)
    sum += value * value;
  return hidden(sum);
}

void square(double *v, int n) {
  for (int i = 0; i < n; ++i)
    v[i] = hidden(v[i] * v[i]);
}

void multiply(const double *a, double *b, int n) {
  for (int i = 0; i < n; ++i)
    b[i] = hidden(a[i] * b[i]);
}

struct Cursor {
  const double *at;
};
double relink(Cursor &cursor) { return hidden(*cursor.at++); }

namespace clad::custom_derivatives {

namespace geo::plane {
void polar_pullback(double r, double angle, Point d_result, double *d_r, double *d_angle) {
  *d_r += d_result.x * std::cos(angle) + d_result.y * std::sin(angle);
  *d_angle += r * (d_result.y * std::cos(angle) - d_result.x * std::sin(angle));
}

void operator_star_pullback(Point p, double s, Point d_result, Point *d_p, double *d_s) {
  d_p->x += d_result.x * s;
  d_p->y += d_result.y * s;
  *d_s += d_result.x * p.x + d_result.y * p.y;
}

template <int Power, class T>
void raise_pullback(T x, T d_result, T *d_x) {
  *d_x += d_result * Power * std::pow(x, Power - 1);
}
} // namespace geo::plane

namespace class_functions {
void step_pullback(Filter *self, double, double d_result, Filter *d_self, double *d_in) {
  const double seed = d_self->state + d_result;
  d_self->gain += seed * self->state;
  d_self->state = seed * self->gain;
  *d_in += seed;
}
} // namespace class_functions

namespace Line {
template <class T>
void operator_call_pullback(const ::Line<T> *self, T x, int i, T d_result, ::Line<T> *d_self, T *d_x, int *) {
  d_self->slope += d_result * x;
  const_cast<T *>(d_self->offsets)[i] += d_result;
  *d_x += d_result * self->slope;
}
} // namespace Line

void energy_pullback(const std::vector<double> &v, double d_result, std::vector<double> *d_v) {
  for (size_t i = 0; i < v.size(); ++i)
    (*d_v)[i] += 2 * d_result * v[i];
}

// Integers need no adjoints.
void square_pullback(double *v, int n, double *d_v) {
  for (int i = 0; i < n; ++i)
    d_v[i] *= 2 * v[i];
}

void multiply_effects(Call &call, const double *a, double *b, int n) {
  call.reads(a, n);
  if (call.hasAdjoint(a))
    call.reads(b, n);
}

void multiply_pullback(const double *a, double *b, int n, double *d_a, double *d_b) {
  for (int i = 0; i < n; ++i) {
    const double seed = d_b[i];
    d_b[i] = seed * a[i];
    if (d_a)
      d_a[i] += seed * b[i];
  }
}

void relink_effects(Call &, Cursor &) {}
void relink_pullback(Cursor &, double, Cursor *) {}

} // namespace clad::custom_derivatives

double objects(double *x) {
  Point p = geo::plane::polar(x[0], x[1]);
  for (int i = 2; i < N; ++i)
    p = p * (x[i] + p.y);
  return p.x + 2 * p.y;
}

double templates(double *x) { return geo::plane::raise<3>(x[0]) * geo::plane::raise<2>(x[1]); }

double members(double *x) {
  Filter filter{x[0], x[1]};
  double sum = 0;
  for (int i = 2; i < N; ++i)
    sum += filter.step(x[i]);
  return sum * filter.state + Plain{x[0]}.step(x[1]);
}

double functors(double *x) {
  const double constants[] = {1, 2};
  return Line<double>{x[0], x + 1}(x[5], 2) * Line<double>{x[1], x}(constants[1], 3);
}

double containers(double *x) {
  std::vector<double> v(x, x + N);
  for (int i = 0; i < N; ++i)
    v[i] = std::sin(energy(v));
  return energy(v);
}

// The size of a local array and of an allocation are known without _effects.
double knownSizes(double *x) {
  double local[N];
  std::vector<double> heap(x, x + N);
  for (int i = 0; i < N; ++i)
    local[i] = x[i];
  for (int i = 0; i < 2; ++i) {
    square(local + i, 3);
    square(heap.data() + i, 4);
  }
  return local[1] * local[3] + heap[0] * heap[2];
}

double declaredSizes(double *x) {
  const double constants[] = {2, 3, 4};
  multiply(x, x + 3, 3);
  multiply(constants, x, 3);
  multiply(x + 3, x, 3);
  return x[0] * x[1] + x[2] * x[5];
}

double aliased(double *x) {
  multiply(x, x, N);
  return x[0] + x[1] * x[2];
}

double power(double x, int n) {
  double cell[1] = {x};
  square(cell, 1);
  return n ? power(std::sin(cell[0]), n - 1) * cell[0] : cell[0];
}
double recursive(double *x) { return power(x[0], 3); }

double movesPointer(double *x) {
  Cursor cursor{x};
  return relink(cursor);
}

int passed = 0;

template <class Gradient>
void check(const char *name, double (*f)(double *), Gradient gradient) {
  const std::vector<double> x = {0.9, 0.6, 1.1, 0.8, 0.7, 1.2};
  std::vector<double> copy = x, d_x(N);
  gradient.execute(copy.data(), d_x.data());
  for (int i = 0; i < N; ++i) {
    auto at = [&](double step) {
      copy = x;
      copy[i] += step;
      return f(copy.data());
    };
    const double want = (8 * (at(1e-5) - at(-1e-5)) - (at(2e-5) - at(-2e-5))) / 12e-5;
    if (!(std::fabs(d_x[i] - want) < 1e-7 * (1 + std::fabs(want)))) {
      std::printf("FAIL %s, %d: %g, not %g\n", name, i, d_x[i], want);
      return;
    }
  }
  ++passed;
}
#define CHECK(f) check(#f, f, clad::gradient(f))

int main() {
  CHECK(objects);
  CHECK(templates);
  CHECK(members);
  CHECK(functors);
  CHECK(containers);
  CHECK(knownSizes);
  CHECK(declaredSizes);
  CHECK(aliased);
  CHECK(recursive);
  try {
    CHECK(movesPointer);
  } catch (const clad::Error &error) {
    std::printf("refused: %s\n", error.what());
  }
  std::printf("%d passed\n", passed);
}
