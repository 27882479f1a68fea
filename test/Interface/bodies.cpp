// What a body may hold: custom rules, stops, side effects, and names that
// generated text cannot spell or must avoid.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s

#include "../Runtime/Inputs/expect.h"

#include <cmath>

// Generated code has variables of these names.
#define _t1 broken(
#define _d_x broken(
#define _tape broken(
#define _run broken(

// The gradient of `f` has this value and this slope at `x`.
#define EXPECT_SLOPE(f, x, value, slope)                    \
  do {                                                      \
    double dx = 0;                                          \
    EXPECT(near(clad::gradient(f).execute(x, &dx), value)); \
    EXPECT(near(dx, slope));                                \
  } while (false)

// Custom rules. Each differs from the true derivative, to show that it is used.

double rounded(double x) { return std::round(x); }

namespace geometry {
double weigh(double scale, const double *v) { return scale * (v[0] + v[1]); }
} // namespace geometry

void clip(double &x) { x = std::fmin(x, 1.0); }

namespace clad::custom_derivatives {
void rounded_pullback(double, double d_result, double *d_x) { *d_x += d_result; }
void clip_pullback(double &, double *d_x) { *d_x *= 0.5; }

namespace geometry {
void weigh_pullback(double scale, const double *v, double d_result, double *d_scale, double *d_v) {
  *d_scale += 10 * d_result * v[0];
  d_v[1] += 100 * d_result * scale;
}
} // namespace geometry
} // namespace clad::custom_derivatives

double usesRounded(double x) { return x * rounded(x); }

double usesWeigh(double x) {
  const double v[] = {2, 3 * x};
  return geometry::weigh(x, v);
}

double usesClip(double x) {
  clip(x);
  return 3 * x;
}

void rules() {
  EXPECT_SLOPE(usesRounded, 2.25, 4.5, 2 + 2.25);
  EXPECT_SLOPE(usesWeigh, 2, 16, 20 + 600);
  EXPECT_SLOPE(usesClip, 2, 3, 1.5);
}

// CLAD_NONDIFFERENTIABLE

CLAD_NONDIFFERENTIABLE double frozen(double x) { return x * x; }

struct Sample {
  double value;
  CLAD_NONDIFFERENTIABLE double weight;
};

struct CLAD_NONDIFFERENTIABLE Statistics {
  double twice() const { return 2 * mean; }
  double mean;
};

double stopsAtFunction(double x) { return x * frozen(x); }

double stopsAtVariable(double x) {
  __attribute__((annotate("non_differentiable"))) double square = x * x;
  return x * square;
}

double stopsAtField(double x) {
  Sample sample = {x, x * x};
  return sample.value * sample.weight;
}

double stopsAtClass(double x) {
  Statistics statistics = {x};
  return x * statistics.twice();
}

void stops() {
  EXPECT_SLOPE(stopsAtFunction, 3, 27, 9);
  EXPECT_SLOPE(stopsAtVariable, 3, 27, 9);
  EXPECT_SLOPE(stopsAtField, 3, 27, 9);
  EXPECT_SLOPE(stopsAtClass, 3, 18, 6);
}

// Side effects happen once.

int tickets = 0;
int nextTicket() { return ++tickets; }

double noisy(double x) {
  double y = 1;
  for (int i = 0; i < 3; ++i) {
    std::printf("trip %d: %g\n", i, y);
    y *= x * nextTicket();
  }
  return y;
}

double counted(double x) {
  static int calls = 0;
  static const double weights[] = {2, 3, 5};
  return weights[calls++] * x * x;
}

void effects() {
  // CHECK-NOT: trip
  // CHECK: trip 0: 1
  // CHECK-NEXT: trip 1: 2
  // CHECK-NEXT: trip 2: 8
  // CHECK-NOT: trip
  EXPECT_SLOPE(noisy, 2, 48, 72);
  EXPECT(tickets == 3);

  // The original and its gradient share a static local.
  EXPECT(counted(1) == 2);
  EXPECT_SLOPE(counted, 2, 12, 12);
  EXPECT(counted(1) == 5);
}

// Less common C++

struct Packed {
  unsigned power : 3;
  int sign : 2;
  double value;
};

double bitFields(double x) {
  Packed packed = {7, -1, x};
  packed.power += 3; // Wraps to 2.
  for (; packed.power > 0; --packed.power)
    packed.value *= x;
  return packed.sign * packed.value;
}

struct Point {
  double x, y;
};

double memberPointers(double x) {
  Point point = {x, x * x};
  double Point::*axis = x > 0 ? &Point::y : &Point::x;
  point.*axis *= x;
  return (&point)->*axis;
}

double square(double x) { return x * x; }
double cube(double x) { return x * x * x; }

double chosenFunction(double x) {
  double (*f)(double) = x > 0 ? square : cube;
  return f(x) + (x > 0 ? cube : square)(2 * x);
}

double untakenBranch(double x) { return x > 0 ? std::sqrt(x) : x * x; }

class Account {
  struct Rate {
    double yearly;
  };
  static double grow(Rate rate, double amount) { return amount * std::exp(rate.yearly); }

public:
  static double balance(double x) {
    struct Local {
      Rate rate;
    } locals[] = {{{x}}, {{2 * x}}};
    return grow(locals[x > 0].rate, x);
  }
};

double clashes(double x) {
  double _t2 = x * x, _d__t2 = _t2 * x, clad = 1;
  for (int i = 0; i < int(x); ++i)
    clad *= _d__t2;
  return clad;
}

// A later macro does not reach back into the body.
#define locals broken(

void language() {
  EXPECT_SLOPE(bitFields, 2, -8, -12);
  EXPECT_SLOPE(memberPointers, 2, 8, 12);
  EXPECT_SLOPE(memberPointers, -2, 4, -4);
  EXPECT_SLOPE(chosenFunction, 1, 9, 26);
  EXPECT_SLOPE(chosenFunction, -1, 3, -5);
  EXPECT_SLOPE(untakenBranch, -2, 4, -4);
  EXPECT_SLOPE(Account::balance, 1, std::exp(2.0), 3 * std::exp(2.0));
  EXPECT_SLOPE(clashes, 2, 64, 192);
}

int main() {
  rules();
  stops();
  effects();
  language();
  // CHECK: PASS
  return pass();
}
