// What a _reverse_forw cannot have is an error, as is an object in vector mode.

// RUN: %verify -Xclang -verify-ignore-unexpected=note %s

#include "clad/Differentiator/Differentiator.h"

int step = 1;
double counted(double x), undone(double x), handedOn(double x), halved(double *v);
void remember(clad::restore_tracker &);

struct View {
  const double *at;
  explicit View(const double *p);
};

struct Point {
  double x;
  explicit Point(double x);
};

namespace clad::custom_derivatives {
using Pair = ValueAndAdjoint<double, double>;
Pair counted_reverse_forw(double x, double, restore_tracker &tracker) {
  tracker.store(step);
  return {x * step++, 0};
}
void counted_pullback(double, double d_result, double *d_x) { *d_x += step * d_result; }

Pair undone_reverse_forw(double x, double, restore_tracker &tracker) {
  tracker.store(x);
  x = 0;
  tracker.restore();
  return {x, 0};
}
void undone_pullback(double, double, double *);

Pair handedOn_reverse_forw(double x, double, restore_tracker &tracker) {
  remember(tracker);
  return {x, 0};
}
void handedOn_pullback(double, double, double *);

Pair halved_reverse_forw(double *v, double *, restore_tracker &tracker) {
  double &second = v[1];
  tracker.store(*v);
  tracker.store(second);
  return {(*v /= 2) + (second /= 2), 0};
}
void halved_pullback(double *, double, double *);

namespace class_functions {
ValueAndAdjoint<View, View> constructor_reverse_forw(Tag<View>, const double *, double *);
void constructor_pullback(const double *, View *, double *);
ValueAndAdjoint<Point, Point> constructor_reverse_forw(Tag<Point>, double);
void constructor_pullback(double, Point *, double *);
} // namespace class_functions
} // namespace clad::custom_derivatives

double trackers(double *v) {
  double sum = halved(v);
  sum += counted(*v);  // expected-error {{may use its 'restore_tracker' for more than storing its arguments}}
  sum += undone(*v);   // expected-error {{may use its 'restore_tracker'}}
  sum += handedOn(*v); // expected-error {{may use its 'restore_tracker'}}
  return sum;
}

double viewed(double x) { return *View(&x).at; } // expected-error {{the class holds pointers}}
double misfit(double x) { return Point(x).x; }   // expected-error {{constructor_reverse_forw' does not fit}}
double abscissa(Point p) { return p.x; }

void requests() {
  clad::gradient(trackers);
  clad::gradient(viewed);
  clad::gradient(misfit);
  clad::differentiate<clad::vector_mode>(abscissa); // expected-error {{vector mode takes numbers and arrays, and 'p' is an object}}
}
