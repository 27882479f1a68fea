// Errors in generated text are cuclad's, and each request gets one.

// RUN: not %cuclad -fsyntax-only -Wfatal-errors %s 2>&1 | FileCheck %s --implicit-check-not=error:

#include "clad/Differentiator/Differentiator.h"

// No program should do this. It stands for a bug.
namespace clad {
struct Counter;
void address(Counter &) = delete;
struct Counter {
  int count;
};
} // namespace clad

CLAD_NONDIFFERENTIABLE clad::Counter &counter();

double sound(double x) { return x * x; }
double broken(double x) { return x * counter().count * counter().count; }

auto first = clad::gradient(sound);
// CHECK: generated-text.cpp:[[@LINE+2]]:15: error: the code generated for this request does not compile; this is a bug in cuclad
// CHECK: note: Clang says: call to deleted function 'address', in '{{.*}}counter()
auto second = clad::gradient(broken);
auto third = clad::gradient([](double x) { return x; });
// CHECK: 1 error generated
