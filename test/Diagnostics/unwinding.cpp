// Where a caught exception could not be followed, there is an error.

// RUN: %verify -ferror-limit=0 %s

// expected-note@* + {{whose gradient is requested here}}
// expected-note@* 0+ {{called here}}
// expected-note@* + {{give each element an initializer}}
// expected-note@* + {{throw from an ordinary member function}}
// expected-note@* {{move it into a function of its own}}

#include "clad/Differentiator/Differentiator.h"

double total;
double check(double x) {
  if (x > 1)
    throw 1;
  return x;
}

struct Share {
  double part = check(total);
  ~Share() { total *= part; }
};

double array(double x) {
  total = x;
  try {
    Share shares[3]; // expected-error {{an array of objects with destructors, whose constructors may throw}}
  } catch (...) {
  }
  return total;
}

double allocatedArray(double x) {
  total = x;
  try {
    delete[] new Share[3]; // expected-error + {{an array of objects with destructors, whose constructors may throw}}
  } catch (...) {
  }
  return total;
}

struct Checks {
  double &x;
  ~Checks() noexcept(false) { x = check(x); }
};

double destructor(double x) {
  // clang-format off
  try { Checks last{x}; } catch (...) { x *= x; } // expected-error + {{a destructor that may throw to a handler}}
  // clang-format on
  return x;
}

struct Retries {
  double value;
  // clang-format off
  // expected-error@+1 {{a 'try' block around a whole constructor}}
  Retries(double &x) try : value(check(x)) {} catch (...) { x *= x; }
  // clang-format on
};

double initializer(double x) {
  try {
    return Retries(x).value;
  } catch (...) {
    return x;
  }
}

void requests() {
  clad::gradient(array);
  clad::gradient(allocatedArray);
  clad::gradient(destructor);
  clad::gradient(initializer);
}
