// A gradient's frame can be larger than the limit on the stack, which must then
// still leave room for recursion.

// REQUIRES: cuda
// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s --implicit-check-not=FAIL
// CHECK-COUNT-2: PASS

#include "check.h"

template <class T>
__device__ T branches(T v, int depth) {
  if (depth == 0)
    return v;
  return branches(v / 2, depth - 1) * branches(v / 3 + 1, depth - 1) + v;
}

// The gradient's frame holds the array's adjoint too.
template <int Size>
__device__ double mix(double v, int start) {
  double cells[Size];
  for (int k = 0; k < Size; ++k)
    cells[k] = sin(v + k);
  double sum = 0;
  for (int k = 0; k < Size; ++k)
    sum += cells[(start + 7 * k) % Size] * cells[(start * k) % Size];
  return sum / Size;
}

__global__ void inactive(double *out, const double *in, int) {
  const int i = threadIdx.x;
  out[i] = mix<80>(in[i], i) * branches(i, i % 3);
}

__global__ void active(double *out, const double *in, int) {
  const int i = threadIdx.x;
  out[i] = mix<400>(in[i], i) * branches(in[i], i % 3);
}

void expectLimitAbove(size_t bytes) {
  size_t limit = 0;
  cudaDeviceGetLimit(&limit, cudaLimitStackSize);
  if (limit <= bytes)
    std::printf("FAIL the limit is %zu\n", limit);
}

int main() {
  const int n = 8;
  constexpr size_t room = 4096;
  int status = CHECK_KERNEL(inactive, 1, n, 0, n, n, n);
  expectLimitAbove(room + 80 * sizeof(double));
  status |= CHECK_KERNEL(active, 1, n, 0, n, n, n);
  expectLimitAbove(room + 400 * sizeof(double));
  return status;
}
