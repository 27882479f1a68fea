// Generated code reads as if a person had written it.

// RUN: %dump %s | FileCheck %s --implicit-check-not=wasted --implicit-check-not='{{[-+]=? 0\.0[;) ]}}' \
// RUN:   --implicit-check-not='{{\* 1\.0[;) ]}}' --implicit-check-not='{{ 0\.0 [+*] }}'

// The file holds what the dump shows.
// RUN: rm -rf %t && mkdir %t
// RUN: cd %t && %dump -Xclang -plugin-arg-clad -Xclang -fgenerate-source-file %s > %t/dump
// RUN: diff %t/dump %t/Derivatives.cpp

// RUN: rm %t/Derivatives.cpp && mkdir %t/Derivatives.cpp
// RUN: cd %t && not %dump -Xclang -plugin-arg-clad -Xclang -fgenerate-source-file %s 2>&1 \
// RUN:   | FileCheck %s --check-prefix=UNWRITABLE
// UNWRITABLE: error: cannot write 'Derivatives.cpp':

// Nothing is printed unless asked for.
// RUN: %cuclad -fsyntax-only %s 2>&1 | count 0

#include "clad/Differentiator/Differentiator.h"

#include <cmath>

// The user's names survive, and a comment starts each sweep.
// CHECK-LABEL: double wave_grad(double mass, double speed, double *_d_mass, double *_d_speed)
// CHECK: // Forward sweep
// CHECK: double momentum = mass * speed;
// CHECK: // Reverse sweep
// CHECK: double _d_momentum =
// CHECK: *_d_mass +=
double wave(double mass, double speed) {
  double momentum = mass * speed;
  return sin(momentum) * speed;
}

// What the result does not need is gone, and its inputs' adjoints are left alone.
// CHECK-LABEL: double idle_grad(
// CHECK: // Forward sweep
// CHECK-NOT: spare
// CHECK: return
double idle(double x, double spare) {
  double wasted = exp(spare) * x;
  return x * x;
}

// Nothing is computed for a parameter that is not requested.
// CHECK-LABEL: double partial_grad_1(double phase, double x, double *_d_x)
// CHECK-NOT: cos
// CHECK: return
double partial(double phase, double x) { return sin(phase) * x; }

// A sum saves nothing for the reverse sweep.
// CHECK-LABEL: double total_grad_0(
// CHECK-NOT: {{[tT]ape}}
// CHECK: return
double total(const double *x, int n) {
  double sum = 0;
  for (int i = 0; i < n; ++i)
    sum += x[i] * x[i];
  return sum;
}

// Float stays float, and the original's result is reused.
// CHECK-LABEL: float decay_grad(
// CHECK-NOT: double
// CHECK: expf(
// CHECK-NOT: {{double|expf}}
float decay(float rate) { return expf(-rate); }

void requests() {
  clad::gradient(wave);
  clad::gradient(idle);
  clad::gradient(partial, "x");
  clad::gradient(total, "x");
  clad::gradient(decay);
}
