// `assert` on both sides. .ci/conda-forge builds this against a newer C library.

#include "check.h"

#include <cassert>

__global__ void root(double *v) {
  assert(v[threadIdx.x] > 0);
  v[threadIdx.x] = sqrt(v[threadIdx.x]);
}

double f(const double *x) {
  double *v, roots[2];
  assert(x[0] > 0 && "a root needs it");
  cudaMalloc(&v, sizeof(roots));
  cudaMemcpy(v, x, sizeof(roots), cudaMemcpyHostToDevice);
  root<<<1, 2>>>(v);
  cudaMemcpy(roots, v, sizeof(roots), cudaMemcpyDeviceToHost);
  cudaFree(v);
  return roots[0] * roots[1];
}

int main() { return CHECK_HOST(f, 2); }
