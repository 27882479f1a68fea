// Signatures that Python could not call are compile errors.

// RUN: not %cuclad -fsyntax-only %s 2>&1 | FileCheck %s

#include "clad/Differentiator/Operator.h"

#ifndef __clang_analyzer__
struct Point {
  double x, y;
};

double height(const Point *p) { return p->y; }
CLAD_HOST_OPERATOR(height, height, "p", "");
// CHECK-DAG: static assertion {{.*}} an operator takes numbers, pointers to numbers
// CHECK-DAG: signatures.cpp:[[#@LINE-2]]

void twice(double &x) { x *= 2; }
CLAD_HOST_OPERATOR(twice, twice, "x", "");
// CHECK-DAG: static assertion {{.*}} an operator takes numbers, pointers to numbers
// CHECK-DAG: signatures.cpp:[[#@LINE-2]]

int count(double *x) { return int(*x *= 2); }
CLAD_HOST_OPERATOR(count, count, "x", "");
// CHECK-DAG: static assertion {{.*}} an operator returns void, float, double or cudaError_t
// CHECK-DAG: signatures.cpp:[[#@LINE-2]]
#endif
