// A function returns its results by name, in a std::unordered_map.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"
#include <string>
#include <unordered_map>

std::unordered_map<std::string, double> moments(const double *x) {
  std::unordered_map<std::string, double> found;
  found["mean"] = (x[0] + x[1] + x[2]) / 3;
  found["power"] = x[0] * x[0] + x[1] * x[1] + x[2] * x[2];
  return found;
}

double ratio(const double *x) {
  const auto found = moments(x);
  return found.at("power") / found.at("mean");
}

int main() { return CHECK_HOST(ratio, 3); }
