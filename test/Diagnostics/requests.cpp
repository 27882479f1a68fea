// Mistakes in a call of clad::gradient, and in the plugin's options.

// RUN: %verify -ferror-limit=0 %s

// An error found while parsing stops generation, so those have their own run.
// RUN: %cuclad -fsyntax-only -DPARSING -Xclang -verify=parsing %s

// RUN: not %cuclad -fsyntax-only -Xclang -plugin-arg-clad -Xclang -enable-all %s 2>&1 \
// RUN:   | FileCheck %s
// CHECK: error: the plugin 'clad' has no option '-enable-all'

#include "clad/Differentiator/Differentiator.h"

#include <string>

double energy(double mass, const double *speed) { return mass * speed[0]; }

void strings() {
  clad::gradient(energy, "sped");        // expected-error {{'energy' has no parameter 'sped'; did you mean 'speed'?}}
  clad::gradient(energy, "height");      // expected-error {{'energy' has no parameter 'height'; it has 'mass', 'speed'}}
  clad::gradient(energy, "mass speed");  // expected-error {{'energy' has no parameter 'mass speed'}}
  clad::gradient(energy, "-1");          // expected-error {{'energy' has no parameter '-1'}}
  clad::gradient(energy, "2");           // expected-error {{there is no parameter 2, as 'energy' has 2 and they count from 0}}
  clad::gradient(energy, "mass,");       // expected-error {{a parameter is missing in "mass,"}}
  clad::gradient(energy, "mass, mass");  // expected-error {{parameter 'mass' is requested twice}}
  clad::gradient(energy, "speed, 1");    // expected-error {{parameter '1' is requested twice}}
  clad::gradient(energy, "mass.amount"); // expected-error {{cannot request 'mass.amount': 'double' has no field 'amount'}}
  clad::gradient(energy, "mass[0]");     // expected-error {{'double' is no pointer or array}}
  clad::gradient(energy, "speed[2:1]");  // expected-error {{write an index, as in 'v[3]', or the first and the last}}
  clad::gradient(energy, "speed[");      // expected-error {{write an index}}
  clad::jvp(energy, "speed[0:2]");       // expected-error {{a part of a parameter cannot be requested here; name all of 'speed'}}
  clad::differentiate(energy);           // expected-error {{clad::differentiate takes one input}}
  clad::differentiate(energy, 1);        // expected-error {{'1' is none; name a part of it, as in '1[0]'}}
  clad::hessian(energy);                 // expected-error {{name a part of it, as in 'speed[0:2]'}}
  // expected-error@+1 {{parameter 'speed[2]' is requested twice}}
  clad::hessian(energy, "speed[0:2], speed[2]");

  clad::gradient(energy, " speed ,mass ");
  clad::gradient(energy, "0, speed");
  constexpr const char *constant = "mass";
  clad::gradient(energy, constant);
}

struct Point {
  double x, y;
};

struct Shape {
  virtual double area(double size) { return size; }
  virtual double edge(double size) final { return 4 * size; }
};

double elsewhere(double x);
Point diagonal(double x) { return {x, x}; }
double &first(double *x) { return x[0]; }

void targets() {
  clad::gradient(elsewhere); // expected-error {{cannot differentiate 'elsewhere', whose definition is not known here}}
  clad::gradient(diagonal);  // expected-error {{'diagonal' returns 'Point', but only a number can be seeded; write the result through a pointer}}
  clad::gradient(first);     // expected-error {{'first' returns 'double &', but only a number can be seeded}}

  clad::gradient(&Shape::edge);
  auto *const fixed = energy;
  clad::gradient(fixed);
}

void square(double x, double *result) { *result = x * x; }

void seeds() {
  // expected-error@+2 {{there is nothing to seed: 'square' returns no number, and writes to none of the requested parameters}}
  // expected-note@+1 {{request the parameter that receives the result too}}
  clad::gradient(square, "x");
  clad::gradient(square, "x, result");
}

#ifdef PARSING
void unknown(double (*pointer)(double), const std::string &names) {
  clad::gradient(pointer); // parsing-error {{clad::gradient must be given the function itself, not a pointer that may change}}
  auto *changed = energy, *exposed = energy;
  auto **handle = &exposed;
  changed = *handle = nullptr;
  clad::gradient(changed);               // parsing-error {{not a pointer that may change}}
  clad::jvp(exposed);                    // parsing-error {{clad::jvp must be given the function itself}}
  clad::gradient(energy, names.c_str()); // parsing-error {{the parameters of clad::gradient must be named by a constant string}}
}
#endif
