// Scratch buffers come from a pool that keeps the free ones by size.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"
#include <map>

std::map<int, std::vector<double *>> pool;

double *take(int n) {
  std::vector<double *> &idle = pool[n];
  double *p = nullptr;
  if (idle.empty())
    cudaMalloc(&p, n * sizeof(double));
  else
    p = idle.back(), idle.pop_back();
  return p;
}
void give(double *p, int n) { pool[n].push_back(p); }

__global__ void cube(double *out, const double *in) { out[threadIdx.x] = pow(in[threadIdx.x], 3); }

double f(const double *x) {
  double *a = take(4), *b = take(4), h[4];
  cudaMemcpy(a, x, sizeof h, cudaMemcpyHostToDevice);
  cube<<<1, 4>>>(b, a);
  cudaMemcpy(h, b, sizeof h, cudaMemcpyDeviceToHost);
  give(a, 4);
  give(b, 4);
  return h[0] + h[1] * h[2] - h[3];
}

int main() {
  int result = CHECK_HOST(f, 4);
  for (double *p : pool[4])
    cudaFree(p);
  return result;
}
