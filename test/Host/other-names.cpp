// Host memory that carries a derivative may be reached under another name,
// unless only one of the two is requested.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s --implicit-check-not=FAIL

#include "clad/Differentiator/Differentiator.h"

#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstring>

double state[2], other[2] = {5, 7};
double *pointer;
double (&reference)[2] = state;
double (&otherReference)[2] = other;
extern double alias[2] __attribute__((alias("state")));
extern double labelled[2] asm("state");
struct View {
  const double *data;
} view;

bool takesState;

// These stay calls, unless a derivative is seen to flow through them.
double report() {
  std::fflush(stdout);
  return pointer[1];
}
double reportField() {
  std::fflush(stdout);
  return view.data[1];
}

double readsPointer(double x) {
  state[1] = x * x;
  return x * pointer[1];
}
double readsField(double x) {
  state[1] = x * x;
  return x * view.data[1];
}
double readsInACall(double x) {
  state[1] = x * x;
  return x * report();
}
double readsFieldInACall(double x) {
  state[1] = x * x;
  return x * reportField();
}
double chooses(double x) {
  state[1] = 7 * x;
  const double *chosen = takesState ? state : pointer;
  return takesState ? chosen[1] : x * chosen[1];
}
double copies(double x) {
  state[1] = x * x;
  double copy[2];
  std::memcpy(copy, pointer, sizeof(copy));
  return x * copy[1];
}
double overwrites(double x) {
  state[1] = 7 * x;
  pointer[1] = 7;
  return state[1];
}
double readsArgument(double x, const double *p) {
  state[1] = x * x;
  return x * p[1];
}
template <double (*Name)[2]>
double readsName(double x) {
  state[1] = x * x;
  return x * (*Name)[1];
}
double readsReference(double x) {
  state[1] = x * x;
  return x * reference[1];
}
double writesReference(double x) {
  reference[1] = x * x;
  return x * state[1];
}
double readsOtherReference(double x) {
  state[1] = x * x;
  return x * otherReference[1];
}
double readsBeforeWriting(double x) {
  const double old = pointer[1];
  state[1] = x * old;
  return state[1];
}

void setThroughPointer(double value) {
  std::fflush(stdout);
  pointer[1] = value;
}
double writesInACall(double x) {
  setThroughPointer(x * x);
  return x * view.data[1];
}
uintptr_t handle;
double readsAHandle(double x) {
  state[1] = x * x;
  return x * reinterpret_cast<const double *>(handle)[1];
}
double readsItsOutput(double x, double *out, const double *p) {
  out[1] = x * x;
  return x * p[1];
}

// At x = 3, x * x * x has the slope 27.
template <class Gradient, class... More>
void attempt(double slope, Gradient gradient, More... more) {
  try {
    double d_x = 0;
    gradient(3, more..., &d_x);
    std::puts(d_x == slope ? "right" : "FAIL");
  } catch (const clad::Error &error) {
    std::puts(error.what());
  }
}

void attemptPointersTo(double *target, double slope) {
  view.data = pointer = target;
  attempt(slope, clad::gradient(readsPointer));
  attempt(slope, clad::gradient(readsField));
  handle = reinterpret_cast<uintptr_t>(target);
  attempt(slope, clad::gradient(readsAHandle));
  attempt(slope, clad::gradient(readsInACall));
  attempt(slope, clad::gradient(readsFieldInACall));
  attempt(target == state ? 42 : 7, clad::gradient(chooses));
  attempt(slope, clad::gradient(copies));
  attempt(target == state ? 0 : 7, clad::gradient(overwrites));
  attempt(slope, clad::gradient(readsArgument, "x"), target);
}

int main() {
  // CHECK-COUNT-25: right
  attemptPointersTo(state, 27);
  attemptPointersTo(other, 7);

  attempt(27, clad::gradient(readsName<&alias>));
  attempt(27, clad::gradient(readsName<&labelled>));
  attempt(27, clad::gradient(readsReference));
  attempt(27, clad::gradient(writesReference));

  attempt(27, clad::gradient(writesInACall));
  double mine[2] = {};
  pointer = mine;
  other[1] = 7;
  attempt(7, clad::gradient(writesInACall));

  const auto withOutput = [&](const double *p) {
    double d_out[2] = {};
    attempt(7, [&](double x, double *d_x) { clad::gradient(readsItsOutput, "x, out").execute(x, mine, p, d_x, d_out); });
  };
  withOutput(other);
  // CHECK-NEXT: other-names.cpp:{{[0-9]+}}: 'out' is also reached under another name
  withOutput(mine);

  // CHECK-NEXT: right
  attempt(7, clad::gradient(readsOtherReference));
  // CHECK-NEXT: right
  pointer = state;
  state[1] = 7;
  attempt(7, clad::gradient(readsBeforeWriting));
  // CHECK-NEXT: right
  takesState = true;
  attempt(7, clad::gradient(chooses));
}
