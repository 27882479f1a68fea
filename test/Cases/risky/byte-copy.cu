// Values travel as bytes, and one is passed through a function pointer.

// RUN: %verify %s

#include "check.h"

static double cube(double v) { return v * v * v; }
double (*volatile chosen)(double) = cube;

double f(const double *x) {
  double copy[4];
  auto *to = reinterpret_cast<unsigned char *>(copy);
  auto *from = reinterpret_cast<const unsigned char *>(x);
  for (size_t i = 0; i < sizeof copy; ++i)
    // expected-error@+2 {{cannot differentiate an access to 'double' as 'unsigned char'}}
    // expected-note@+1 {{access the values as their own type, or copy them with 'memcpy'}}
    to[i] = from[i];
  // expected-error@+2 {{cannot differentiate a call through a function pointer}}
  // expected-note@+1 {{call the function by its name, or pass a lambda}}
  return copy[0] * copy[1] + chosen(x[2]) + x[3];
}

// expected-note@+1 2 {{in 'f', whose gradient is requested here}}
int main() { return CHECK_HOST(f, 4); }
