// The stable form of the logistic loss is smooth, though its maximum and its absolute value both have a
// kink at zero. That is where a model with zeroed weights starts.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

double loss(const double *x) {
  const double logit = x[0] - x[1], label = 0.25;
  return std::fmax(logit, 0) - logit * label + std::log1p(std::exp(-std::fabs(logit)));
}

int main() {
  const check::Values x{1, 1};
  auto at = [](const check::Values &v) { return loss(v.data()); };
#ifdef PRIMAL_ONLY
  return check::compare<double>(at, x, nullptr);
#else
  check::Values gradient(2);
  clad::gradient(loss).execute(x.data(), gradient.data());
  return check::compare<double>(at, x, &gradient);
#endif
}
