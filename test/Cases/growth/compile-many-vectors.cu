// One long function with 100 local vectors, each a stage between two copies. It must compile in seconds.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

#define STAGE(name)                                                       \
  std::vector<double> name(4);                                            \
  cudaMemcpy(name.data(), u, 4 * sizeof(double), cudaMemcpyDeviceToHost); \
  name[0] += 0.01 * name[0] * name[1];                                    \
  cudaMemcpy(u, name.data(), 4 * sizeof(double), cudaMemcpyHostToDevice);
#define FIVE(p) STAGE(p##0) STAGE(p##1) STAGE(p##2) STAGE(p##3) STAGE(p##4)
#define TWENTY(p) FIVE(p##0) FIVE(p##1) FIVE(p##2) FIVE(p##3)

double loss(const double *x) {
  double *u, result;
  cudaMalloc(&u, 4 * sizeof(double));
  cudaMemcpy(u, x, 4 * sizeof(double), cudaMemcpyHostToDevice);
  // clang-format off
  TWENTY(a) TWENTY(b) TWENTY(c) TWENTY(d) TWENTY(e)
      // clang-format on
      cudaMemcpy(&result, u, sizeof result, cudaMemcpyDeviceToHost);
  cudaFree(u);
  return result;
}

int main() { return CHECK_HOST(loss, 4); }
