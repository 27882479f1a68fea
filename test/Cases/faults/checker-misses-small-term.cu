// A rule wrongly drops a regulariser's slope of 0.02. The checker must not say that the gradient agrees.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"
#ifndef PRIMAL_ONLY
#include "clad/Differentiator/CheckGradient.h"
#endif

float penalty(float v) { return v * v; }
namespace clad::custom_derivatives {
void penalty_pullback(float, float, float *) {}
} // namespace clad::custom_derivatives

float loss(const float *x, float nu) {
  float sum = 0;
  for (int i = 0; i < 1000; ++i)
    sum += x[i] * x[i];
  return sum + 0.01f * penalty(nu);
}

int main() {
  std::vector<float> x(1000, 1);
  if (loss(x.data(), 1.5f) <= loss(x.data(), 1))
    check::fail("the slope cannot be seen");
#ifndef PRIMAL_ONLY
  if (clad::check_gradient(loss, clad::gradient(loss), clad::buffer(x.data(), 1000), 1.0f))
    check::fail("the checker agreed");
#endif
  std::puts("PASS");
}
