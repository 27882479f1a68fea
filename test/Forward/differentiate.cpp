// clad::differentiate: each way to name a function and an input.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: The code is:
// CHECK: f_darg0
// CHECK: PASS

#include "clad/Differentiator/Differentiator.h"
#include "near.h"

#include <vector>

double f(double x, double y) { return x * x * x * y + std::sin(y); }
double f_darg0(double x, double y);
double f_d2arg0(double x, double y);

int cube(int n) { return n * n * n; }
float half(float x) { return x / 2; }

double weigh(const double *a, int n, double x) {
  double sum = 0;
  for (int i = 0; i < n; ++i)
    sum += (i + 1) * a[i] * a[i] * x;
  return sum;
}
double weigh_darg0_1(const double *a, int n, double x);

struct Point {
  double x, y;
};
struct Body : Point {
  Point speed;
  double masses[2];
};
double energy(Body b, const Point &p) {
  return b.masses[1] * b.speed.x * b.speed.x * p.y + b.y * b.y;
}

double doubles(double &x, double &scratch) {
  scratch = x * x;
  x *= 2;
  return scratch * x;
}

Point polar(double r, double angle) {
  return {r * std::cos(angle), r * std::sin(angle)};
}

double heap(double x, int n) {
  std::vector<double> v(n, 1.0);
  for (int i = 1; i < n; ++i)
    v[i] = v[i - 1] * x;
  return v.back();
}

double power(double x, int n) { return n ? x * power(x, n - 1) : 1; }

double total = 0;
void count(double x) { total += x; }

struct Spring {
  double k, last;
  double force(double x) const { return k * x * x; }
  double force_darg0(double x) const;
  double remember(double x) {
    last = x * x;
    return k * last;
  }
  static double twice(double x) { return 2 * x; }
  double operator()(double x, double y) const { return k * x * y; }
};

struct Fields {
  double m, table[3];
  const double *more;
  double operator()() const { return m * m * table[2] * more[1]; }
};

template <class T>
T square(T x) { return x * x; }

void plain() {
  auto dx = clad::differentiate(f, "x");
  EXPECT(dx.execute(2, 3), 36);
  EXPECT(dx(2, 3), 36);
  EXPECT(dx.getFunctionPtr()(2, 3), 36);
  EXPECT(f_darg0(2, 3), 36);
  dx.dump();
  const clad::CladFunction<double (*)(double, double)> dy =
      clad::differentiate(&f, 1);
  EXPECT(dy.execute(2, 3), 8 + std::cos(3.0));
  EXPECT(clad::differentiate(cube).execute(3), 27);
  EXPECT(clad::differentiate(half, 0).execute(3), 0.5);
  EXPECT(clad::differentiate(square<double>).execute(3), 6);
  EXPECT(clad::differentiate(heap, "x").execute(2, 5), 32);
  EXPECT(clad::differentiate(power, "x").execute(2, 4), 32);
  clad::differentiate(count).execute(5);
  EXPECT(total, 5);

  auto *pointer = &half;
  auto **further = &pointer;
  EXPECT(clad::differentiate(*further).execute(1), 0.5);
}

void orders() {
  clad::differentiate<2>(f, "x");
  EXPECT(f_d2arg0(2, 3), 36);
  EXPECT(clad::differentiate<clad::order::third>(f, "y").execute(2, 3),
         -std::cos(3.0));
  EXPECT(clad::differentiate<4>(f, 0).execute(2, 3), 0);
  EXPECT(clad::differentiate<2>(cube).execute(3), 18);
  EXPECT(clad::differentiate<3>(heap, "x").execute(2, 5), 48);
  EXPECT(clad::differentiate<2>(power, "x").execute(2, 4), 48);
  EXPECT(clad::differentiate<3>([](double x) { return std::tanh(x); })(0), -2);
}

void parts() {
  const double a[] = {1, 2, 3};
  clad::differentiate(weigh, "a[1]");
  EXPECT(weigh_darg0_1(a, 3, 5), 40);
  EXPECT(clad::differentiate<2>(weigh, "a[2]").execute(a, 3, 5), 30);
  EXPECT(clad::differentiate(weigh, "x").execute(a, 3, 5), 36);

  const Body b{{1, 2}, {3, 4}, {5, 6}};
  const Point p{7, 8};
  EXPECT(clad::differentiate(energy, "b.speed.x").execute(b, p), 288);
  EXPECT(clad::differentiate(energy, "b.masses[1]").execute(b, p), 72);
  EXPECT(clad::differentiate(energy, "b.y").execute(b, p), 4);
  EXPECT(clad::differentiate(energy, "p.y").execute(b, p), 54);

  double x = 3, scratch = 0;
  EXPECT(clad::differentiate(doubles, "x").execute(x, scratch), 54);
  EXPECT(x, 6);
  EXPECT(scratch, 9);

  const Point turn = clad::differentiate(polar, "angle").execute(2, 1);
  EXPECT(turn.x, -2 * std::sin(1.0));
  EXPECT(turn.y, 2 * std::cos(1.0));
  EXPECT(clad::differentiate<2>(polar, "angle").execute(2, 1).x,
         -2 * std::cos(1.0));

  double d_a[3] = {}, d_x = 0;
  clad::gradient(weigh, "a[1:2], x").execute(a, 3, 5, d_a, &d_x);
  EXPECT(d_a[0], 0);
  EXPECT(d_a[1], 40);
  EXPECT(d_a[2], 90);
  EXPECT(d_x, 36);
  Point d_p{};
  clad::gradient(energy, "p.y").execute(b, p, &d_p);
  EXPECT(d_p.y, 54);
}

void objects() {
  Spring one{3, 0}, other{5, 0};
  EXPECT(clad::differentiate(&Spring::force).execute(one, 2), 12);
  EXPECT(other.force_darg0(2), 20);
  EXPECT(clad::differentiate(&Spring::remember).execute(one, 2), 12);
  EXPECT(one.last, 4);
  EXPECT(clad::differentiate(Spring::twice).execute(2), 2);

  auto functor = clad::differentiate(&one, "y");
  EXPECT(functor.execute(2, 7), 6);
  EXPECT(functor.execute(other, 2, 7), 10);
  functor.setObject(other);
  EXPECT(functor(2, 7), 10);
  functor.clearObject();
  bool threw = false;
  try {
    functor.execute(2, 7);
  } catch (const clad::Error &) {
    threw = true;
  }
  EXPECT(threw, true);

  const double more[] = {0, 7};
  Fields fields{2, {0, 0, 3}, more};
  EXPECT(clad::differentiate(fields, "m").execute(), 84);
  EXPECT(clad::differentiate(fields, 0).execute(), 84);
  EXPECT(clad::differentiate(fields, "table[2]").execute(), 28);
  EXPECT(clad::differentiate(fields, "more[1]").execute(), 12);
}

void weigh_dvec_0_2(const double *a, int n, double x,
                    clad::array_ref<double> d_a, double *d_x);

void vectors() {
  double dx = 100, dy = 100;
  clad::differentiate<clad::opts::vector_mode>(f).execute(2, 3, &dx, &dy);
  EXPECT(dx, 36);
  EXPECT(dy, 8 + std::cos(3.0));

  const double a[] = {1, 2, 3};
  double d_a[] = {9, 9, 9};
  const clad::array_ref<double> view(d_a, 3);
  clad::differentiate<clad::vector_mode>(weigh, "x, a")
      .execute(a, 3, 5, view, &dx);
  EXPECT(d_a[1], 40);
  weigh_dvec_0_2(a, 3, 5, view, &dx);
  EXPECT(d_a[2], 90);
  EXPECT(dx, 36);

  // An array tells its length, and a pointer does not.
  const auto byArray = clad::differentiate<clad::vector_mode>(weigh, "x, a");
  byArray.execute(a, 3, 5, d_a, &dx);
  EXPECT(d_a[2], 90);
  bool isRefused = false;
  try {
    byArray.execute(a, 3, 5, &d_a[0], &dx);
  } catch (const clad::Error &error) {
    isRefused = std::strstr(error.what(), "pass clad::array_ref");
  }
  EXPECT(isRefused, true);
}

int main() {
  plain();
  orders();
  parts();
  objects();
  vectors();
  return near::finish();
}
