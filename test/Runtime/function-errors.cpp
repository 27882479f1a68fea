// Mistakes in a call that show without knowing the request.
// RUN: %clangxx -std=c++17 -I%root/include -fsyntax-only -Xclang -verify \
// RUN:   -Xclang -verify-ignore-unexpected=note %s

#include "clad/Differentiator/Differentiator.h"

double f(double x, const float *y);

#ifndef __clang_analyzer__
void calls(double d, float *d_y, const double *constant) {
  auto g = clad::gradient(f);
  // expected-error@*:* {{must be a pointer or an array}}
  g.execute(1, d_y, d);
  // expected-error@*:* {{too many adjoint arguments}}
  g.execute(1, d_y, &d, d_y, d_y);
  // expected-error@*:* 2 {{an adjoint argument has the wrong type}}
  g.execute(1, d_y, d_y, &d);
  g.execute(1, d_y, constant);
  // expected-error@*:* {{clad::estimate_error is not offered}}
  clad::estimate_error(f, "x");
  // expected-error@*:* {{only clad::hessian takes diagonal_only}}
  clad::gradient<clad::diagonal_only>(f); // expected-error {{no matching function}}
  // expected-error@*:* {{only clad::differentiate takes an order}}
  clad::jvp<2>(f); // expected-error {{no matching function}}
  // expected-error@*:* {{one operator() that is not a template}}
  clad::gradient([](auto x) { return x; }); // expected-error {{no matching function}}
}
#endif
