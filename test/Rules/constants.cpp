// A rule's reference that may be to a number without an adjoint.

// RUN: %build %s -o %t
// RUN: %t | FileCheck %s

#include "clad/Differentiator/Differentiator.h"

#include <cstdio>

float twice(const float &x) { return 2 * x; }

namespace clad::custom_derivatives {
void twice_pullback(const float &, float seed, float *dX) { *dX += 2 * seed; }
} // namespace clad::custom_derivatives

float alternates(const float *learnt, const float *frozen, int count) {
  float sum = 0;
  for (int i = 0; i < count; ++i)
    sum += twice(*(i % 2 ? learnt : frozen));
  return sum;
}

int main() {
  float learnt = 1, frozen = 3, adjoint = 0;
  clad::gradient(alternates, "learnt").execute(&learnt, &frozen, 4, &adjoint);
  // CHECK: adjoint 4, frozen 3
  std::printf("adjoint %g, frozen %g\n", adjoint, frozen);
}
