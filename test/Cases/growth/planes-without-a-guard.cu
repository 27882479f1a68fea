// The grid covers a padded array exactly, so the kernel has no bounds test. Each thread owns its cell in
// every plane, and the gradient should need no atomics.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"
#include <string>

__global__ void advance(double *out, const double *in, int n) {
  const int i = blockDim.x * blockIdx.x + threadIdx.x;
  out[i] = in[i] * in[i];
  out[i + n] = in[i + n] * in[i];
  out[i + 2 * n] = in[i + 2 * n] * in[i];
}

int main() {
#ifndef PRIMAL_ONLY
  std::string code = clad::gradient(advance, "out, in").getCode();
  if (code.substr(0, code.find("_general")).find("atomic_") != std::string::npos)
    check::fail("the fast variant uses atomics");
#endif
  return CHECK_KERNEL(advance, 2, 32, 0, 192, 192, 64);
}
