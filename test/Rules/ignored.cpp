// A rule that looks meant for a function is used, or else is an error.

// RUN: %verify -Xclang -verify-ignore-unexpected=note -DREFUSED %s
// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: 2 3 4 5 6 1

#include "clad/Differentiator/Differentiator.h"

#include <cstdio>

namespace geometry {
double lacksNamespace(double x) { return x; }
double nested(double x) { return x; }
double shared(double x) { return x; }
struct Point {
  double x;
  double length() const { return x; }
};
Point operator*(Point a, double b) { return {a.x * b}; }
} // namespace geometry
double extraNamespace(double x) { return x; }
double inClad(double x) { return x; }
double forwardOnly(double x, const double * = nullptr) { return x; }
double both(double x) { return x; }
double shared(double x) { return x; }
double badModel(const double &x) { return x; }
double undefinedModel(double x) { return x; }
double twoWays(double x) { return x; }
double twoWays(double x, double y) { return x * y; }

struct Base {
  double inherited(double x) const { return x; }
  virtual double pure(double x) const = 0;
};
struct Derived : Base {
  double pure(double x) const override { return x; }
};
struct Made {
  double x;
  explicit Made(double x) : x(x) {}
};

namespace clad {
void inClad_pullback(double, double, double *);
namespace custom_derivatives {
struct ValueAndSlope {
  double value, pushforward;
};
void lacksNamespace_pullback(double, double, double *);
void length_pullback(const ::geometry::Point *, double, ::geometry::Point *);
void operator_star_pullback(::geometry::Point, double, ::geometry::Point, ::geometry::Point *, double *);
ValueAndSlope forwardOnly_pushforward(double, const double *, double, const double *);
double badModel_model(double x) { return 2 * x; }
double undefinedModel_model(double);
namespace tools {
void extraNamespace_pullback(double, double, double *);
}
namespace class_functions {
void inherited_pullback(const Derived *, double, double, Derived *, double *);
void pure_pullback(const Base *, double, double, Base *, double *);
void constructor_pullback(double, double, Made *, double *);
} // namespace class_functions

// These are used, and leave their namesakes alone.
ValueAndSlope both_pushforward(double, double);
void both_pullback(double, double d_result, double *d_x) { *d_x += 2 * d_result; }
void shared_pullback(double, double d_result, double *d_x) { *d_x += 3 * d_result; }
namespace std {
void floor_pullback(double, double d_result, double *d_x) { *d_x += 4 * d_result; }
} // namespace std
double round_model(double x) { return 5 * x + ::round(x); }
double twoWays_model(double x) { return 6 * x; }
} // namespace custom_derivatives
} // namespace clad

namespace geometry::clad::custom_derivatives {
void nested_pullback(double, double, double *);
}

#ifdef REFUSED
double refused(double x) {
  const Derived object;
  const Base &base = object;
  const geometry::Point point = {x};
  double sum = geometry::lacksNamespace(x); // expected-error {{'clad::custom_derivatives::lacksNamespace_pullback' looks meant for 'geometry::lacksNamespace', but is in another namespace}}
  sum += geometry::nested(x);               // expected-error {{looks meant for 'geometry::nested'}}
  sum += extraNamespace(x);                 // expected-error {{looks meant for 'extraNamespace'}}
  sum += inClad(x);                         // expected-error {{looks meant for 'inClad'}}
  sum += point.length();                    // expected-error {{looks meant for 'geometry::Point::length'}}
  sum += (point * 2).x;                     // expected-error {{looks meant for 'geometry::operator*'}}
  sum += object.inherited(x);               // expected-error {{looks meant for 'Base::inherited'}}
  sum += base.pure(x);                      // expected-error@34 {{cannot serve 'Derived::pure': each override needs its own}}
  sum += forwardOnly(x);                    // expected-error {{uses a pushforward only for a function of numbers}}
  sum += badModel(x);                       // expected-error {{the signature of 'clad::custom_derivatives::badModel_model' does not fit}}
  sum += undefinedModel(x);                 // expected-error {{does not fit 'undefinedModel'}}
  return sum + Made(x).x;                   // expected-error@41 {{a constructor with the rule}}
}
auto gradient = clad::gradient(refused);
#endif

double used(const double *x) {
  return both(x[0]) + shared(x[1]) + std::floor(x[2]) + std::round(x[3]) + twoWays(x[4]) +
         twoWays(geometry::shared(x[5]), forwardOnly(1));
}

int main() {
  const double x[6] = {};
  double d[6] = {};
  clad::gradient(used).execute(x, d);
  std::printf("%g %g %g %g %g %g\n", d[0], d[1], d[2], d[3], d[4], d[5]);
  return d[0] != 2 || d[1] != 3 || d[2] != 4 || d[3] != 5 || d[4] != 6 || d[5] != 1;
}
