// With -fgpu-rdc the device code of both files is linked into one module. The
// simulator cannot do that, so without a GPU the program is only built.
//
// RUN: %cuclad -I%root/test/Inputs -O1 -fgpu-rdc -c %s -o %t.o
// RUN: %cuclad -I%root/test/Inputs -O1 -fgpu-rdc %t.o %S/Inputs/library.cu -o %t.linked
// RUN: %if gpu %{ %t.linked | FileCheck %s %}
// CHECK-COUNT-7: PASS

#include "Inputs/solver.h"

extern __device__ int neighbour(int i, int n);
int checkInSecondFile();

__global__ void ring(double *out, const double *in, int n) {
  int i = threadIdx.x;
  out[i] = in[i] * in[neighbour(i, n)];
}

int main() {
  return CHECK_KERNEL(ring, 1, 8, 0, 8, 8, 8) + checkBoth() + checkShared() +
         checkInSecondFile();
}
