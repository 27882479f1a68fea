// A const method computes a value on first use and keeps it in a mutable member.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

struct Weights {
  double logits[3];
  mutable double partition = 0;
  mutable bool known = false;

  void prepare() const {
    if (known)
      return;
    for (double logit : logits)
      partition += exp(logit);
    if (!std::isfinite(partition))
      std::fprintf(stderr, "overflow\n");
    known = true;
  }
  double operator[](int i) const {
    prepare();
    return exp(logits[i]) / partition;
  }
};

double loss(const double *x) {
  Weights weights{{x[0], x[1], x[2]}};
  return weights[0] + 2 * weights[2];
}

int main() { return CHECK_HOST(loss, 3); }
