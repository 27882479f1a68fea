// C++ that the front end does not lower is an error at the construct.

// RUN: %verify -ferror-limit=0 %s

// All of these have the same way out.
// expected-note@* + {{if no derivative flows through it, move it into a function of its own}}
// expected-note@* + {{whose gradient is requested here}}

#include "clad/Differentiator/Differentiator.h"

#pragma clang diagnostic ignored "-Wvla-cxx-extension"

double jumps(double x) {
  if (x > 0)
    goto done; // expected-error {{cannot differentiate 'goto'}}
  x *= x;
done:
  return x;
}

double catches(double x) {
  try { // expected-error {{cannot differentiate a 'try' block}}
    return x * x;
  } catch (...) {
    return 0;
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
  asm goto("" : : : : done); // expected-error {{cannot differentiate a statement of kind GCCAsmStmt}}
  x *= x;
done:
  return x;
}

double variableLength(double x, int n) {
  double values[n]; // expected-error {{cannot differentiate a variable-length array}}
  values[0] = x;
  return values[0];
}

double remembers(double x) {
  static double first = x; // expected-error {{cannot differentiate a static local variable that is initialised at run time}}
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
  return (spring.*method)(x); // expected-error {{cannot differentiate this call through a pointer}}
}

double takesMemberFunction(double x, double (Spring::**method)(double) const) {
  *method = &Spring::force; // expected-error {{cannot differentiate a pointer to a member function}}
  return x;
}

struct Shape {
  explicit Shape(double size) : size(size) {} // expected-error {{cannot differentiate the life of an object with virtual functions or bases}}
  virtual double area() const { return size * size; }
  double size;
};

double constructs(double x) {
  Shape shape(x); // expected-note {{called here}}
  return shape.size;
}

struct Coil : virtual Spring {};

double virtualBase(const Coil &coil) {
  return coil.stiffness; // expected-error {{cannot differentiate a conversion to a virtual base}}
}

struct Pooled {
  static void *operator new(size_t bytes);
  static void operator delete(void *memory);
  double value;
};

double pooled(double x) {
  auto *object = new Pooled{x}; // expected-error {{cannot differentiate a special 'operator new'}}
  x *= object->value;
  delete object; // expected-error {{cannot differentiate this form of 'delete'}}
  return x;
}

struct Owner {
  ~Owner() { value = 0; }
  double value;
};

double arrayOfOwners(double x, int n) {
  auto *owners = new Owner[n]; // expected-error {{cannot differentiate 'new[]' of objects with destructors}}
  owners[0].value = x;
  x *= owners[0].value;
  delete[] owners; // expected-error {{cannot differentiate this form of 'delete'}}
  return x;
}

double quadruple(double x, __float128 *wide) {
  wide[0] = x;                 // expected-error {{cannot differentiate a conversion from 'double' to '__float128'}}
  wide[1] = -wide[0];          // expected-error {{cannot differentiate arithmetic on '__float128'}}
  wide[2] = wide[0] * wide[1]; // expected-error {{cannot differentiate '*' on '__float128'}}
  return x;
}

double complexNumber(double x, _Complex double *z) {
  *z = x; // expected-error {{cannot differentiate a conversion of kind FloatingRealToComplex}}
  return x;
}

double realPart(double x) {
  return __real__ x; // expected-error {{cannot differentiate this operator}}
}

double elvis(double x, double y) {
  return x ?: y; // expected-error {{cannot differentiate an expression of kind BinaryConditionalOperator}}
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
  clad::gradient(nestedCase, "x");
  clad::gradient(jumpsInAssembly);
  clad::gradient(variableLength, "x");
  clad::gradient(remembers);
  clad::gradient(eitherField, "x");
  clad::gradient(memberFunction, "x");
  clad::gradient(takesMemberFunction, "x");
  clad::gradient(constructs);
  clad::gradient(virtualBase);
  clad::gradient(pooled);
  clad::gradient(arrayOfOwners, "x");
  clad::gradient(quadruple, "x");
  clad::gradient(complexNumber, "x");
  clad::gradient(realPart);
  clad::gradient(elvis);
  clad::gradient(doubling<18>);

  static double scale = elvis(1, 2);
  clad::gradient([](double x) { return scale * x; }); // expected-error {{cannot differentiate this variable}}
}
