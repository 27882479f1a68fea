// A requested integer buffer is differentiated as if real, also when a host function launches the kernel.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#ifndef PRIMAL_ONLY
#include "clad/Differentiator/Differentiator.h"
#endif
#include <cstdio>

__global__ void triple(int *out, const int *in) { out[threadIdx.x] = 3 * in[threadIdx.x]; }
void launch(int *out, const int *in) { triple<<<1, 4>>>(out, in); }

int main() {
  int *all;
  cudaMallocManaged(&all, 16 * sizeof(int));
  int *out = all, *in = all + 4, *d_out = all + 8, *d_in = all + 12;
  for (int i = 0; i < 4; ++i)
    out[i] = 0, in[i] = i + 1, d_out[i] = 2, d_in[i] = 0;
#ifdef PRIMAL_ONLY
  launch(out, in);
  bool ok = cudaDeviceSynchronize() == cudaSuccess;
#else
  clad::gradient(launch, "out, in").execute(out, in, d_out, d_in);
  bool ok = cudaDeviceSynchronize() == cudaSuccess;
  for (int i = 0; i < 4; ++i)
    ok = ok && d_in[i] == 6 && d_out[i] == 0;
  std::printf("d_in[0] = %d, d_out[0] = %d\n", d_in[0], d_out[0]);
#endif
  ok = ok && out[3] == 12;
  std::puts(ok ? "PASS" : "FAIL");
  cudaFree(all);
  return !ok;
}
