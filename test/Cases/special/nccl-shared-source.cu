// Two operations of one NCCL group read the same buffer on two streams. Their adjoints must not race.

// REQUIRES: nccl
// RUN: %build %s %nccl -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

#include <nccl.h>

ncclComm_t comm;
cudaStream_t first, second;

double f(const double *x) {
  double *v, *a, *b, ha[8], hb[8], sum = 0;
  cudaMalloc(&v, sizeof ha);
  cudaMalloc(&a, sizeof ha);
  cudaMalloc(&b, sizeof ha);
  cudaMemcpy(v, x, sizeof ha, cudaMemcpyHostToDevice);
  ncclGroupStart();
  ncclAllReduce(v, a, 8, ncclDouble, ncclSum, comm, first);
  ncclAllGather(v, b, 8, ncclDouble, comm, second);
  ncclGroupEnd();
  cudaMemcpy(ha, a, sizeof ha, cudaMemcpyDeviceToHost);
  cudaMemcpy(hb, b, sizeof hb, cudaMemcpyDeviceToHost);
  for (int i = 0; i < 8; ++i)
    sum += ha[i] * std::sin(hb[i]);
  cudaFree(v);
  cudaFree(a);
  cudaFree(b);
  return sum;
}

int main() {
  ncclCommInitAll(&comm, 1, nullptr);
  cudaStreamCreate(&first);
  cudaStreamCreate(&second);
  return CHECK_HOST(f, 8);
}
