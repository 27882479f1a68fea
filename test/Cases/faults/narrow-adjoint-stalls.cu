// 4096 blocks read one bfloat16 row. Its adjoint, 4096, is exact in that type.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"
#include <cuda_bf16.h>

using Narrow = __nv_bfloat16;
constexpr int rows = 4096, width = 32;

__global__ void kernel(Narrow *out, const Narrow *w) { out[blockIdx.x * width + threadIdx.x] = w[threadIdx.x]; }

static Narrow *filled(int count, float value) {
  Narrow *p;
  cudaMallocManaged(&p, count * sizeof(Narrow));
  std::fill(p, p + count, Narrow(value));
  return p;
}

int main() {
  Narrow *out = filled(rows * width, 0), *d_out = filled(rows * width, 1);
  Narrow *w = filled(width, 1), *d_w = filled(width, 0);
  kernel<<<rows, width>>>(out, w);
  check::requireNoCudaError();
  if (float(out[rows * width - 1]) != 1)
    check::fail("wrong result");
#ifndef PRIMAL_ONLY
  clad::gradient(kernel).execute_kernel(rows, width, out, w, d_out, d_w);
  check::requireNoCudaError();
  std::printf("got %g, want %d\n", float(d_w[0]), rows);
  if (std::fabs(float(d_w[0]) - rows) > 0.02f * rows)
    check::fail("wrong gradient");
#endif
  for (Narrow *p : {out, d_out, w, d_w})
    cudaFree(p);
  std::puts("PASS");
}
