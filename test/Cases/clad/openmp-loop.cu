// An OpenMP reduction on the host, in which each round reads its neighbour too.

// REQUIRES: openmp
// RUN: %build -O0 %s -Xarch_host %openmp -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

double chain(const double *x) {
  double energy = 0;
#pragma omp parallel for reduction(+ : energy)
  for (int i = 1; i < 40; ++i)
    energy += std::cos(x[i] - x[i - 1]);
  return energy;
}

int main() { return CHECK_HOST(chain, 40); }
