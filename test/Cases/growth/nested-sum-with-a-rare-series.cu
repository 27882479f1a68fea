// A sum over groups of sums over terms. A term rarely takes a slow branch with a short series.
// Every trip is independent of the others, so the gradient should need no tape that grows with their number.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"
#include <string>

__device__ double shape(double z) {
  if (fabs(z) < 0.1) {
    double sum = 0;
    for (int k = 1; k <= 10; ++k)
      sum += cos(k * z) / (k * k + z * z);
    return sum * z;
  }
  return 1 / (1 + z * z);
}

__global__ void response(double *out, const double *in, int n) {
  double e = 0.1 * threadIdx.x - 2, total = 0;
  for (int group = 0; group < n; ++group) {
    double part = 0;
    for (int term = group; term < n; ++term)
      part += in[n + term] * shape(e - in[term]);
    total += part * (group + 1);
  }
  out[threadIdx.x] = total;
}

int main() {
#ifndef PRIMAL_ONLY
  if (std::string(clad::gradient(response, "out, in").getCode()).find("Tape") != std::string::npos)
    check::fail("the gradient keeps a tape");
#endif
  return CHECK_KERNEL(response, 1, 32, 0, 32, 12, 6);
}
