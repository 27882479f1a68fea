// Many threads look up a few rows of a table of 16-bit reals. Each term of a row's gradient is small beside
// the total, so the terms must not be summed in 16 bits.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"
#include <cuda_fp16.h>

__global__ void lookUp(float *out, const __half *table, const int *rows, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n)
    out[i] = 0.01f * __half2float(table[rows[i]]);
}

int main() {
  const int n = 80000;
  float *out, *seed;
  __half *table, *adjoint;
  int *rows;
  cudaMallocManaged(&out, n * sizeof(float));
  cudaMallocManaged(&seed, n * sizeof(float));
  cudaMallocManaged(&rows, n * sizeof(int));
  cudaMallocManaged(&table, 8 * sizeof(__half));
  cudaMallocManaged(&adjoint, 8 * sizeof(__half));
  for (int i = 0; i < n; ++i)
    seed[i] = 1, rows[i] = i * 5 % 8;
  for (int r = 0; r < 8; ++r)
    table[r] = 1.0f, adjoint[r] = 0.0f;
#ifdef PRIMAL_ONLY
  lookUp<<<(n + 255) / 256, 256>>>(out, table, rows, n);
  check::requireNoCudaError();
#else
  clad::gradient(lookUp, "out, table").execute_kernel((n + 255) / 256, 256, out, table, rows, n, seed, adjoint);
  check::requireNoCudaError();
  std::printf("%g, and 100 is right\n", float(adjoint[0]));
  if (std::fabs(float(adjoint[0]) - 100) > 1)
    check::fail("wrong gradient");
#endif
  cudaFree(out), cudaFree(seed), cudaFree(rows), cudaFree(table), cudaFree(adjoint);
  std::puts("PASS");
}
