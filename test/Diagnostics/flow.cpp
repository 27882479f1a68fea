// Wherever a derivative would be lost, there is an error and a way out.

// RUN: %verify -ferror-limit=0 %s
// expected-note@* + {{whose gradient is requested here}}

#include "clad/Differentiator/Differentiator.h"

#include <cmath>
#include <cstdint>
#include <cstring>
#include <list>
#include <map>
#include <memory>
#include <pthread.h>
#include <vector>

// Calls

double elsewhere(double x);

double callsUnknown(double x) {
  // expected-error@+2 {{cannot differentiate the call of 'elsewhere', whose definition is not known here}}
  // expected-note@+1 {{define 'clad::custom_derivatives::elsewhere_pullback', or mark the function CLAD_NONDIFFERENTIABLE}}
  return elsewhere(x);
}

double callsPointer(double x, double (*f)(double)) {
  // expected-error@+2 {{cannot differentiate a call through a function pointer}}
  // expected-note@+1 {{call the function by its name, or pass a lambda}}
  return f(x);
}

struct Shape {
  // expected-error@+2 {{cannot differentiate the call of 'area', whose definition is not known here}}
  // expected-note@+1 {{define 'clad::custom_derivatives::Shape::area_pullback'}}
  virtual double area(double size) const;
};

double callsVirtual(double x, const Shape &shape) {
  return shape.area(x); // expected-note {{called here}}
}

double assembly(double x) {
  // expected-error@+2 {{cannot differentiate inline assembly}}
  // expected-note@+1 {{write the operation in C++}}
  asm("" : "+m"(x));
  return x;
}

// Reals in disguise

double bits(double x) {
  // expected-error@+2 {{cannot differentiate through the bits of a number}}
  // expected-note@+1 {{compute with the number itself}}
  auto word = __builtin_bit_cast(uint64_t, x);
  return __builtin_bit_cast(double, word >> 1);
}

double punned(const double *x) {
  // expected-error@+2 {{cannot differentiate an access to 'double' as 'float'}}
  // expected-note@+1 {{access the values as their own type, or copy them with 'memcpy'}}
  return *reinterpret_cast<const float *>(x);
}

double wideCopy(const __float128 *from, __float128 *to) {
  // expected-error@+2 {{cannot differentiate values of type '__float128'}}
  // expected-note@+1 {{use 'float' or 'double'}}
  *to = *from;
  return 0;
}

union Number {
  double real;
  long whole;
};

void copiesUnions(Number *to, const Number *from, int n) {
  // expected-error@+2 {{cannot differentiate a copy of 'Number'}}
  // expected-note@+1 {{use 'float' or 'double' outside any union}}
  std::memcpy(to, from, n * sizeof(Number));
}

void copiesBytes(void *to, const void *from, int n) {
  // expected-error@+2 {{cannot tell what type of elements this 'memcpy' moves}}
  // expected-note@+1 {{give one of its pointers the elements' type}}
  std::memcpy(to, from, n);
}

// Memory without an adjoint

double *borrow();

double borrowed(double x, int i) {
  double *work = borrow();
  // expected-error@+2 {{a derivative flows through memory from elsewhere, which has no adjoint}}
  // expected-note@+1 {{allocate that memory in code that is visible here}}
  work[0] = x * x;
  return work[i];
}

// Pointers that cannot be followed

CLAD_NONDIFFERENTIABLE const double *largest(const double *x);

double returnedPointer(const double *x) {
  // expected-error@+2 {{cannot follow the pointer that 'largest' returns}}
  // expected-note@+1 {{derive pointers to differentiated data by pointer arithmetic}}
  return *largest(x);
}

double aligned(const double *x) {
  uintptr_t address = reinterpret_cast<uintptr_t>(x) & ~uintptr_t(15);
  // expected-error@+2 {{cannot follow a pointer that was made from an integer}}
  // expected-note@+1 {{derive pointers to differentiated data by pointer arithmetic}}
  return *reinterpret_cast<const double *>(address);
}

const double *const *lastInput;

double keepsPointer(const double *const *x) {
  // expected-error@+2 {{cannot differentiate a store of a pointer to differentiated data in memory that outlives the call}}
  // expected-note@+1 {{keep the pointer in a local variable, or allocate before the call}}
  lastInput = x;
  return x[0][0];
}

CLAD_NONDIFFERENTIABLE void advance(const double **cursor);

double movedPointer(const double *x) {
  const double *cursor = x;
  // expected-error@+2 {{cannot follow the pointers that 'advance' may store}}
  // expected-note@+1 {{make its definition visible here}}
  advance(&cursor);
  return *cursor;
}

struct Link {
  double value;
  const Link *previous;
};

double chain(const Link *link, int depth) {
  if (depth == 0)
    // expected-error@+2 {{cannot follow a pointer to a local object of a recursive function, once it has been stored or returned}}
    // expected-note@+1 {{use an index in its place, or keep the object outside the recursion}}
    return link->value * link->previous->value;
  Link next = {sin(link->value), link};
  return chain(&next, depth - 1);
}

double linked(double x, int depth) {
  Link first = {x, nullptr};
  return chain(&first, depth); // expected-note + {{in 'chain', called here}}
}

double changesCopy(std::unique_ptr<double[]> values) {
  values[0] *= values[1];
  return values[0];
}

// Custom rules that do not fit the call

struct Pair {
  double a, *b;
};

Pair split(double x);
double trace(const double *matrix);
double norm(const double *v) { return std::hypot(v[0], v[1]); }

namespace clad::custom_derivatives {
void split_pullback(double x, Pair d_result, double *d_x);
void trace_pullback(const double *matrix, double d_result, double *d_matrix);
void norm_pullback(const double *v, double d_result, double *d_v);
} // namespace clad::custom_derivatives

double ruleReturnsObject(double x) {
  // expected-error@+2 {{the rule for 'split' here: the function returns an object that is large, or holds pointers}}
  // expected-note@+1 {{write the result through a pointer}}
  return split(x).a;
}

double ruleLosesArgument(double *v) {
  // expected-error@+2 {{the rule for 'norm' here: the memory that argument 1 points to may change before the reverse sweep}}
  // expected-note@+1 {{say how much of it to save, in 'clad::custom_derivatives::norm_effects'}}
  double length = norm(v);
  v[0] /= length;
  return length;
}

double ruleWithoutBody(const double *matrix) { return trace(matrix); }

void requests() {
  clad::gradient(callsUnknown);
  clad::gradient(callsPointer, "x");
  clad::gradient(callsVirtual, "x");
  clad::gradient(assembly);
  clad::gradient(bits);
  clad::gradient(punned);
  clad::gradient(wideCopy);
  clad::gradient(copiesUnions, "to, from");
  clad::gradient(copiesBytes, "to, from");
  clad::gradient(borrowed, "x");
  clad::gradient(returnedPointer);
  clad::gradient(aligned);
  clad::gradient(keepsPointer);
  clad::gradient(movedPointer);
  clad::gradient(linked, "x");
  // expected-error@+2 {{cannot differentiate a function that changes 'values', an object that it takes by value}}
  // expected-note@+1 {{take it by reference, or change a copy}}
  clad::gradient(changesCopy);
  clad::gradient(ruleReturnsObject);
  clad::gradient(ruleLosesArgument);

  // The ways out that the notes give.
  clad::gradient(ruleWithoutBody);
}

// What a rule or an annotation would hide

CLAD_NONDIFFERENTIABLE void reset(double *cells) { cells[0] = 5; }

double overwritesUnseen(double x) {
  double cells[1] = {x * x}, before = cells[0];
  // expected-error@+2 {{'reset' is not differentiated, but may overwrite data that is}}
  // expected-note@+1 {{pass it a pointer to const}}
  reset(cells);
  return before + cells[0];
}

double gain;
double amplify(double x) { return gain * x; }

namespace clad::custom_derivatives {
void amplify_pullback(double, double seed, double *dx) { *dx += gain * seed; }
} // namespace clad::custom_derivatives

double rulesOverGlobal(double x) {
  gain = x;
  // expected-error@+2 {{a derivative also flows through 'gain'}}
  // expected-note@+1 {{pass that variable as an argument}}
  return amplify(x);
}

double inMap(double x) {
  std::map<int, double> values = {{1, x}, {2, x}};
  values.erase(values.begin());
  return values[2];
}

double inList(double x) {
  std::list<double> values = {x, x * x};
  // expected-error@+3 {{cannot differentiate the library function 'std::list::reverse'}}
  // expected-note@+2 {{inside it: }}
  // expected-note@+1 {{CLAD_NONDIFFERENTIABLE}}
  values.reverse();
  return values.back();
}

void requestHidden() {
  clad::gradient(inList);
  clad::gradient(overwritesUnseen);
  clad::gradient(rulesOverGlobal);
  clad::gradient(inMap);
}

long packElsewhere(double x);

double bitsFromCall(double x) {
  // expected-error@+2 {{cannot differentiate through the bits of a number}}
  // expected-note@+1 {{compute with the number itself}}
  long packed = packElsewhere(x);
  double back;
  std::memcpy(&back, &packed, sizeof back);
  return back * x;
}

void requestBitsFromCall() { clad::gradient(bitsFromCall); }

// What a call does to its caller is found through callbacks and addresses too.

double shared;
void *squareShared(void *) {
  shared *= shared;
  return nullptr;
}

double inAThread(double x) {
  shared = x;
  pthread_t thread;
  // expected-error@+2 {{the call of 'pthread_create'}}
  // expected-note@+1 {{CLAD_NONDIFFERENTIABLE}}
  pthread_create(&thread, nullptr, squareShared, nullptr);
  pthread_join(thread, nullptr);
  return shared;
}

uintptr_t handleOf(const double *p) {
  std::fflush(stdout);
  return reinterpret_cast<uintptr_t>(p);
}
double valueOf(uintptr_t handle) {
  std::fflush(stdout);
  return *reinterpret_cast<const double *>(handle);
}

double byAHandle(double x) {
  const double square = x * x;
  // expected-error@+2 {{a pointer that reaches 'valueOf' as an integer}}
  // expected-note@+1 {{pass it as a pointer}}
  return x + valueOf(handleOf(&square));
}

void requestIndirect() {
  clad::gradient(inAThread);
  clad::gradient(byAHandle);
}

double *written, *alsoWritten;
double readOrZero() {
  static int reads;
  return __atomic_fetch_add(&reads, 1, __ATOMIC_RELAXED) ? *alsoWritten : 0;
}

double besideAnAtomic(double x) {
  *written = x;
  // expected-error@+2 {{cannot tell whether 'readOrZero', which cannot be differentiated, reads differentiated memory under another name}}
  // expected-note@+1 {{mark it CLAD_NONDIFFERENTIABLE}}
  return x + readOrZero();
}

void requestBesideAnAtomic() { clad::gradient(besideAnAtomic); }
