// Several architectures at once, each of which sees another body. The simulator
// takes one, so without a GPU the program is only built.
//
// RUN: %cuclad -I%root/test/Inputs -O1 --offload-arch=sm_75 --offload-arch=sm_90 --cuda-include-ptx=all %s -o %t.all
// RUN: llvm-strings %t.all | FileCheck %s --check-prefix=TARGETS
// RUN: %if gpu %{ %t.all | FileCheck %s %}
// TARGETS-DAG: sm_75
// TARGETS-DAG: sm_90
// CHECK: PASS

#include "check.h"

__global__ void shape(double *out, const double *in, int) {
#if __CUDA_ARCH__ >= 900
  out[threadIdx.x] = in[threadIdx.x] * in[0];
#else
  out[threadIdx.x] += in[threadIdx.x] / 3;
#endif
}

int main() { return CHECK_KERNEL(shape, 1, 32, 0, 32, 32, 0); }
