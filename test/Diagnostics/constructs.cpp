// C++ that the front end does not lower is an error at the construct.

// RUN: %verify -ferror-limit=0 %s

// Most of these have the same way out.
// expected-note@* + {{if no derivative flows through it, move it into a function of its own}}
// expected-note@* 2 {{write a loop or a branch}}
// expected-note@* 2 {{use 'float' or 'double'}}
// expected-note@* + {{whose gradient is requested here}}

#include "clad/Differentiator/Differentiator.h"

#pragma clang diagnostic ignored "-Wvla-cxx-extension"

double jumps(double x) {
  if (x < 0)
    goto inside;
again:
  x += 1;
inside:
  x *= x;
  if (x < 100)
    goto again; // expected-error {{cannot differentiate a 'goto' that leads into a block or a loop}}
  return x;
}

double catches(double x) {
  try {
    throw x * x;
    // expected-note@+1 {{pass them in a variable outside the 'try' block}}
  } catch (double square) { // expected-error {{a handler that reads floating-point values from its exception}}
    return square;
  }
}

double asksWhatWasCaught(double x) {
  try {
    throw 1;
  } catch (...) {
    // expected-note@+1 {{catch the exception by its type}}
    return std::current_exception() ? x : 0; // expected-error {{asks for the current or the uncaught exceptions}}
  }
}

double nestedCase(double x, int n) {
  switch (n) {
  case 0:
    if (x > 0) {
    case 1: // expected-error {{cannot differentiate a 'case' label inside another statement}}
      x *= x;
    }
  }
  return x;
}

double jumpsInAssembly(double x) {
  asm goto("" : : : : done); // expected-error {{cannot differentiate 'asm goto'}}
  x *= x;
done:
  return x;
}

double variableLength(double x, int n) { // expected-note@+1 {{use a 'std::vector'}}
  double values[n][n];                   // expected-error {{cannot differentiate a variable-length array of such arrays}}
  (void)values;
  return x;
}

double remembers(double x) {
  static double first = x; // expected-error {{cannot differentiate a static local variable that is initialised from other local variables}} expected-note {{initialise it from constants}}
  return first * x;
}

struct Flags {
  unsigned low : 4, high : 4;
};

double eitherField(double x, bool which) {
  Flags flags = {1, 2};
  (which ? flags.low : flags.high) = 3; // expected-error {{cannot differentiate a bit-field that is not named directly}}
  return x * flags.low;
}

struct Spring {
  double stiffness;
  double force(double x) const { return stiffness * x; }
};

double memberFunction(double x, double (Spring::*method)(double) const) {
  Spring spring = {x};
  return (spring.*method)(x); // expected-error {{cannot differentiate a call through a function pointer}} expected-note {{call the function by its name}}
}

struct Coil : virtual Spring {
  explicit Coil(double x) { stiffness = x; } // expected-error {{cannot differentiate a constructor or destructor of a class with virtual bases}}
};

double virtualBase(double x) {
  return Coil(x).stiffness; // expected-note {{in 'Coil', called here}}
}

struct Pooled {
  static void *operator new(size_t bytes);
  static void operator delete(void *memory);
  double value;
};

double pooled(double x) {
  auto *object = new Pooled{x}; // expected-error {{cannot differentiate a special 'operator new'}}
  x *= object->value;
  delete object; // expected-error {{cannot differentiate a class's own 'operator delete'}}
  return x;
}

double quadruple(double x, __float128 *wide) {
  wide[0] = x;                 // expected-error {{cannot differentiate a conversion from 'double' to '__float128'}}
  wide[1] = -wide[0];          // expected-error {{cannot differentiate arithmetic on '__float128'}}
  wide[2] = wide[0] * wide[1]; // expected-error {{cannot differentiate '*' on '__float128'}}
  return x;
}

double complexNumber(double x, _Complex int *z) {
  *z = x; // expected-error {{cannot differentiate a conversion from 'int' to '_Complex int'}}
  return x;
}

double realPart(double x) {
  return __real__ x; // expected-error {{cannot differentiate this operator}}
}

template <int Depth>
double doubling(double x) {
  if constexpr (Depth == 0)
    return x * x + 1;
  else
    // expected-note@+3 {{a rule of its own}}
    // expected-error@+2 {{cannot differentiate a call tree of more than 200000 operations}}
    // expected-note@+1 + {{in 'doubling', called here}}
    return doubling<Depth - 1>(doubling<Depth - 1>(x));
}

void requests() {
  clad::gradient(jumps);
  clad::gradient(catches);
  clad::gradient(asksWhatWasCaught);
  clad::gradient(nestedCase, "x");
  clad::gradient(jumpsInAssembly);
  clad::gradient(variableLength, "x");
  clad::gradient(remembers);
  clad::gradient(eitherField, "x");
  clad::gradient(memberFunction, "x");
  clad::gradient(virtualBase);
  clad::gradient(pooled);
  clad::gradient(quadruple, "x");
  clad::gradient(complexNumber, "x");
  clad::gradient(realPart);
  clad::gradient(doubling<18>);
}
