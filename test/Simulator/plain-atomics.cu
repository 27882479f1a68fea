// A generated gradient needs its atomics: against a copy of the headers in which
// they are plain adds, the checker finds a race, and the numbers go wrong.

// REQUIRES: cuda
// RUN: %build-sim %s -o %t.atomic
// RUN: %run-sim CUCLAD_SIM_SEED=1 %t.atomic | FileCheck %s --check-prefix=ATOMIC
// ATOMIC: PASS

// RUN: rm -rf %t.include && cp -r %root/include %t.include
// RUN: sed 's/atomicAdd(p, v);/*p += v;/' %root/include/clad/Runtime/Atomics.h \
// RUN:   > %t.include/clad/Runtime/Atomics.h
// RUN: not cmp -s %root/include/clad/Runtime/Atomics.h %t.include/clad/Runtime/Atomics.h
// RUN: %build-sim -iquote %t.include %s -o %t.plain

// RUN: not %run-sim %t.plain 2>&1 | FileCheck %s --check-prefix=RACE
// RACE: error: race in global memory in kernel '{{.*}}gather_grad

// RUN: not env CUCLAD_SIM_SEED=1 %t.plain | FileCheck %s --check-prefix=WRONG
// WRONG: FAIL wrong gradient

#include "check.h"

// Many threads read each input, so many add to its adjoint.
__global__ void gather(double *out, const double *in, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = sin(in[i * i % n]);
}

int main() { return CHECK_KERNEL(gather, 4, 128, 0, 512, 7, 7); }
