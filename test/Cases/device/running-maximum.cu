// A running maximum over a table whose zero entries are skipped: only the
// winner has a derivative.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

__global__ void dilate(double *out, const double *in, int n) {
  int i = threadIdx.x;
  double best = 0;
  for (int row = 0; row < n; ++row)
    for (int column = 0; column < n; ++column) {
      double weight = (row * 3 + column * 5) % 4;
      if (weight == 0)
        continue;
      double candidate = weight * in[i + row * n + column];
      if (candidate > best)
        best = candidate;
    }
  out[i] = best * best;
}

int main() { return CHECK_KERNEL(dilate, 1, 20, 0, 20, 45, 5); }
