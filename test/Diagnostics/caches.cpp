// What an earlier call left is a constant, so a result that is reused because
// the input has not changed would lose its derivative.

// RUN: %verify -Xclang -verify-ignore-unexpected=note %s

#include "clad/Differentiator/Differentiator.h"

#include <cmath>
#include <cstdio>
#include <cstring>

double lastInput, lastResult, inputs[8];
bool isStale;

double returnsEarly(double x) {
  if (x == lastInput) // expected-error {{cannot differentiate a cache}}
    return lastResult;
  lastInput = x;
  return lastResult = std::exp(x);
}

double hasATolerance(double x) {
  static double at, value;
  if (std::fabs(x - at) > 1e-12) // expected-error {{a cache}}
    at = x, value = std::exp(x);
  return value;
}

double comparesBytes(const double *x) {
  if (std::memcmp(x, inputs, sizeof(inputs)) != 0) { // expected-error {{a cache}}
    std::memcpy(inputs, x, sizeof(inputs));
    lastResult = x[0] * x[7];
  }
  return lastResult;
}

void update(double x) {
  std::fflush(stdout);
  if (x != lastInput) // expected-error {{a cache}}
    isStale = true;
  lastInput = x;
}

double setsAFlag(double x) {
  update(x);
  if (isStale)
    lastResult = std::exp(x);
  isStale = false;
  return lastResult;
}

// These are no caches.

double reportsProgress(double x) {
  if (x == lastInput)
    std::puts("stalled");
  lastInput = x;
  return x * x;
}

struct {
  double missing, sum;
} state;

double skipsMissingData(const double *x) {
  for (int i = 0; i < 8; ++i)
    if (x[i] != state.missing)
      state.sum += x[i] * x[i];
  return state.sum;
}

double iterates(double x) {
  lastInput = 0;
  lastResult = x;
  while (lastResult != lastInput) {
    lastInput = lastResult;
    lastResult = std::cos(x * lastResult);
  }
  return lastResult;
}

void requests() {
  clad::gradient(returnsEarly);
  clad::gradient(hasATolerance);
  clad::gradient(comparesBytes);
  clad::gradient(setsAFlag);
  clad::gradient(reportsProgress);
  clad::gradient(skipsMissingData);
  clad::gradient(iterates);
}
