// A kernel calls a device function of another file. Compile this twice, once with -DLIBRARY, and link both.

// The simulator cannot link device code, so without a GPU the program is only built.
// DEFINE: %{level} = -O0
// DEFINE: %{cc} = %cuclad -I%root/test/Inputs -fgpu-rdc %{level}
// DEFINE: %{both} = %{cc} -DLIBRARY -c %s -o %t.o && %{cc} %t.o %s -o %t.linked
// RUN: %{both}
// RUN: %if gpu %{ %t.linked | FileCheck %s %}
// REDEFINE: %{level} = -O2
// RUN: %{both}
// RUN: %if gpu %{ %t.linked | FileCheck %s %}
// CHECK: PASS

#include "check.h"
#ifdef PRIMAL_ONLY
#define CLAD_DIFFERENTIABLE
#endif

CLAD_DIFFERENTIABLE __device__ double ripple(double x);

#ifdef LIBRARY
__device__ double ripple(double x) { return x * sin(x); }
#else
__global__ void ripples(double *out, const double *in, int n) {
  if (threadIdx.x < n)
    out[threadIdx.x] = ripple(in[threadIdx.x]);
}

int main() { return CHECK_KERNEL(ripples, 1, 32, 0, 20, 20, 20); }
#endif
