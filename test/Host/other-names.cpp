// Host memory that carries a derivative may not be reached under another name,
// which its adjoint would not follow.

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

// Where there is no error, each function is 7 * x.
template <class Gradient, class... More>
void attempt(Gradient gradient, More... more) {
  try {
    double d_x = 0;
    gradient(3, more..., &d_x);
    std::puts(d_x == 7 ? "right" : "FAIL");
  } catch (const clad::Error &error) {
    std::puts(error.what());
  }
}

void attemptPointersTo(double *target) {
  view.data = pointer = target;
  attempt(clad::gradient(readsPointer));
  attempt(clad::gradient(readsField));
  handle = reinterpret_cast<uintptr_t>(target);
  attempt(clad::gradient(readsAHandle));
  attempt(clad::gradient(readsInACall));
  attempt(clad::gradient(readsFieldInACall));
  attempt(clad::gradient(chooses));
  attempt(clad::gradient(copies));
  attempt(clad::gradient(overwrites));
  attempt(clad::gradient(readsArgument, "x"), target);
}

int main() {
  // CHECK-COUNT-9: other-names.cpp:{{[0-9]+}}: 'state' is also reached under another name
  attemptPointersTo(state);
  // CHECK-COUNT-9: right
  attemptPointersTo(other);

  // CHECK-COUNT-3: 'state' is also reached
  attempt(clad::gradient(readsName<&alias>));
  attempt(clad::gradient(readsName<&labelled>));
  attempt(clad::gradient(readsReference));
  // CHECK-NEXT: 'reference' is also reached
  attempt(clad::gradient(writesReference));

  // CHECK-NEXT: 'pointer' is also reached
  attempt(clad::gradient(writesInACall));
  // CHECK-NEXT: right
  double mine[2] = {};
  pointer = mine;
  other[1] = 7;
  attempt(clad::gradient(writesInACall));

  const auto withOutput = [&](const double *p) {
    double d_out[2] = {};
    attempt([&](double x, double *d_x) { clad::gradient(readsItsOutput, "x, out").execute(x, mine, p, d_x, d_out); });
  };
  // CHECK-NEXT: 'out' is also reached
  withOutput(mine);
  // CHECK-NEXT: right
  withOutput(other);

  // CHECK-NEXT: right
  attempt(clad::gradient(readsOtherReference));
  // CHECK-NEXT: right
  pointer = state;
  state[1] = 7;
  attempt(clad::gradient(readsBeforeWriting));
  // CHECK-NEXT: right
  takesState = true;
  attempt(clad::gradient(chooses));
}
