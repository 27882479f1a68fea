// One cause gives one error, whose advice names something that the user can
// change.

// RUN: %verify -ferror-limit=0 %s
// expected-note@* + {{whose gradient is requested here}}

#include "clad/Differentiator/Differentiator.h"

#include <list>
#include <numeric>
#include <sstream>

namespace tables {
double look(double x);
} // namespace tables

double callsOften(double x) {
  // expected-error@+2 {{the call of 'look', whose definition is not known here [cuclad-no-definition]}}
  // expected-note@+1 {{define 'clad::custom_derivatives::tables::look_pullback'}}
  double sum = tables::look(x);
  sum += tables::look(2 * x);
  return sum + tables::look(3 * x);
}

double reorders(double x, std::list<double> &other) {
  std::list<double> values = {x, x * x};
  // expected-error@+3 {{cannot differentiate the library function 'std::list::reverse' [cuclad-library-function]}}
  // expected-note@+2 {{inside it: }}
  // expected-note@+1 {{call it from a function of your own, and give that a rule}}
  values.reverse();
  values.reverse();
  values.swap(other); // expected-note {{the same goes for 'std::list::swap'}}
  return other.back();
}

double readsBack(double x) {
  std::stringstream text;
  text << x << ' ' << x * x;
  double y, z;
  // expected-note@+1 {{keep them in memory}}
  text >> y; // expected-error {{[cuclad-read-back]}}
  text >> z;
  return y * z;
}

// The library is not to blame for the user's function that it calls.
struct Combine {
  double operator()(double a, double b) const;
};

double folds(const double *x) {
  // expected-error@+2 {{the call of 'operator()', whose definition is not known here [cuclad-no-definition]}}
  // expected-note@+1 {{define 'clad::custom_derivatives::Combine::operator_call_pullback'}}
  return std::accumulate(x, x + 4, 0.0, Combine());
}

// Each of these needs a change of its own.
double assembles(double x, double y) {
  // expected-note@* 2 {{write the operation in C++}}
  asm("" : "+m"(x)); // expected-error {{[cuclad-inline-assembly]}}
  asm("" : "+m"(y)); // expected-error {{[cuclad-inline-assembly]}}
  return x * y;
}

void requests() {
  clad::gradient(callsOften);
  clad::gradient(reorders);
  clad::gradient(readsBack);
  clad::gradient(folds);
  clad::gradient(assembles);
}
