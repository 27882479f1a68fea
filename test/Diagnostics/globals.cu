// Code that cannot be seen may read or write any global variable.

// RUN: %verify -ferror-limit=0 %s
// expected-note@* + {{whose gradient is requested here}}
// expected-note@* + {{if it leaves them alone, mark it or a function around it CLAD_NONDIFFERENTIABLE}}

#include "clad/Differentiator/Differentiator.h"

double state;
const double weights[2] = {1, 2};
double *field;

double energy();
void setParameter(double value);
void advance();

double isRead(double x) {
  state = x;
  // expected-error@+1 {{cannot tell whether a derivative passes through global variables in 'energy', whose definition is not known here}}
  return energy();
}

double isWritten(double x) {
  setParameter(x); // expected-error {{passes through global variables in 'setParameter'}}
  return state;
}

void advanceTwice() {
  for (int i = 0; i < 2; ++i)
    advance(); // expected-error {{passes through global variables in 'advance'}}
}

double isUpdated(double x) {
  state = x;
  advanceTwice(); // expected-note {{called here}}
  return state;
}

double isReadByCallback(double x, double (*callback)()) {
  state = x;
  return callback(); // expected-error {{passes through global variables in a call through a function pointer}}
}

__global__ void square(double *out, const double *in) { *out = *in * *in; }

double bufferIsRead(const double *x) {
  square<<<1, 1>>>(field, x);
  return energy(); // expected-error {{passes through global variables in 'energy'}}
}

// These are accepted.

double callsComeOutside(double x) {
  const double before = energy();
  state = x * before;
  const double result = state;
  advance();
  return result;
}

double usesOnlyConstants(double x, int i) {
  setParameter(x);
  return x * weights[i];
}

CLAD_NONDIFFERENTIABLE double seconds();
CLAD_NONDIFFERENTIABLE void advanceClock() { advance(); }

double callsAreMarked(double x) {
  state = x;
  advanceClock();
  return seconds() * state;
}

void requests() {
  clad::gradient(isRead);
  clad::gradient(isWritten);
  clad::gradient(isUpdated);
  clad::gradient(isReadByCallback, "x");
  clad::gradient(bufferIsRead);
  clad::gradient(callsComeOutside);
  clad::gradient(usesOnlyConstants, "x");
  clad::gradient(callsAreMarked);
}
