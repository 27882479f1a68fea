// A local array is aligned so that it can be moved as a vector. In the gradient it must be aligned too,
// or a GPU stops with a misaligned address.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"
#include <string>

__global__ void smooth(float *out, const float *in, int n) {
  alignas(16) float run[4];
  *(float4 *)run = ((const float4 *)in)[threadIdx.x];
  int k = n;
  for (float &value : run)
    value *= in[k++];
  ((float4 *)out)[threadIdx.x] = *(float4 *)run;
}

int main() {
#ifndef PRIMAL_ONLY
  const std::string code = clad::gradient(smooth, "out, in").getCode();
  if (code.find("run[4]") != std::string::npos && code.find("align") == std::string::npos)
    check::fail("the array has lost its alignment");
#endif
  return CHECK_KERNEL(smooth, 1, 4, 0, 16, 20, 16);
}
