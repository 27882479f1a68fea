// A bias in bfloat16 that every row reads. Its adjoint is a sum over 4096 rows, which must be
// formed in float and rounded once: added in 16 bits, it stops growing.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

#include <cuda_bf16.h>
using bf16 = __nv_bfloat16;
constexpr int Rows = 4096, Width = 64;

__global__ void addBias(bf16 *y, const bf16 *bias) {
  int column = threadIdx.x;
  y[blockIdx.x * Width + column] = float(y[blockIdx.x * Width + column]) + float(bias[column]);
}

int main() {
  bf16 *y, *bias, *dY, *dBias;
  for (bf16 **p : {&y, &bias, &dY, &dBias})
    cudaMallocManaged(p, Rows * Width * sizeof(bf16));
  for (int i = 0; i < Rows * Width; ++i)
    y[i] = 1.f, bias[i] = 0.5f, dY[i] = 1.f, dBias[i] = 0.f;
#ifdef PRIMAL_ONLY
  addBias<<<Rows, Width>>>(y, bias);
#else
  clad::gradient(addBias, "y, bias").execute_kernel(Rows, Width, y, bias, dY, dBias);
  check::requireNoCudaError();
  std::printf("got %g, want %d\n", float(dBias[0]), Rows);
  for (int c = 0; c < Width; ++c)
    if (std::fabs(float(dBias[c]) - Rows) > 0.01 * Rows)
      check::fail("wrong gradient");
#endif
  check::requireNoCudaError();
  if (float(y[5]) != 1.5f)
    check::fail("wrong value");
  for (bf16 *p : {y, bias, dY, dBias})
    cudaFree(p);
  std::puts("PASS");
}
