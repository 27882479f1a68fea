// What an earlier call left is a constant, so a result that is reused because
// the input has not changed would lose its derivative.

// RUN: %verify -Xclang -verify-ignore-unexpected=note %s

#include "clad/Differentiator/Differentiator.h"

#include <cmath>
#include <cstdio>
#include <cstring>
#include <functional>
#include <map>
#include <unordered_map>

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

std::size_t lastHash;

double hashesTheInput(double x) {
  const std::size_t hash = std::hash<double>{}(x);
  if (hash != lastHash) // expected-error {{a cache}}
    lastHash = hash, lastResult = x * x;
  return lastResult;
}

bool hasChanged(const double *x) {
  std::size_t hash = 0;
  for (int i = 0; i < 8; ++i)
    hash = 31 * hash + std::llround(x[i] * 1e9);
  const bool changed = hash != lastHash; // expected-error {{a cache}}
  lastHash = hash;
  return changed;
}

double asksAHelper(const double *x) {
  if (hasChanged(x))
    lastResult = x[0] * x[7];
  return lastResult;
}

double testsBothOrders(double x) {
  if (x < lastInput || x > lastInput) // expected-error 1+ {{a cache}}
    lastInput = x, lastResult = x * x;
  return lastResult;
}

std::map<double, double> ordered;
std::unordered_map<double, double> unordered;

double findsAnEntry(double x) {
  const auto entry = ordered.find(x); // expected-error {{a cache}}
  return entry == ordered.end() ? x * x : entry->second;
}

double countsEntries(double x) {
  return unordered.count(x) ? unordered.begin()->second : x * x; // expected-error {{a cache}}
}

// These are no caches.

double keepsTheBest(double x) {
  if (x > lastInput)
    lastInput = x, lastResult = x * x;
  return lastResult;
}

double interpolates(double x) { return x * ordered.lower_bound(x)->second; }

double readsASetting(double x) { return x * ordered.at(1); }

int lastCell;

double remembersItsCell(double x) {
  if (const int cell = int(8 * x); cell != lastCell)
    lastCell = cell, lastInput = inputs[cell];
  return lastInput * x;
}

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
  clad::gradient(hashesTheInput);
  clad::gradient(asksAHelper);
  clad::gradient(testsBothOrders);
  clad::gradient(findsAnEntry);
  clad::gradient(countsEntries);
  clad::gradient(keepsTheBest);
  clad::gradient(interpolates);
  clad::gradient(readsASetting);
  clad::gradient(remembersItsCell);
  clad::gradient(reportsProgress);
  clad::gradient(skipsMissingData);
  clad::gradient(iterates);
}
