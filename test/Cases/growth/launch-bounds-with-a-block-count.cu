// A kernel bounds its block size and asks for a number of blocks. Given the size alone, ptxas may leave a
// large gradient with 32 registers, so the gradient should keep a second bound, if only 1.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"
#include <string>

__global__ void __launch_bounds__(64, 4) force(double *out, const double *in, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n)
    out[i] = in[i] * in[(i + 1) % n];
}

int main() {
#ifndef PRIMAL_ONLY
  std::string code = clad::gradient(force, "out, in").getCode();
  if (code.find("__launch_bounds__(64)") != std::string::npos)
    check::fail("only the block size is bounded");
#endif
  return CHECK_KERNEL(force, 1, 64, 0, 50, 50, 50);
}
