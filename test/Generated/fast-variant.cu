// Common ways to index a partly filled grid pass the launcher's tests.

// REQUIRES: cuda
// RUN: %build-sim %s -o %t.sim
// RUN: %run-sim CUCLAD_SIM_TRACE=1 %t.sim 2> %t.trace
// RUN: grep "Launch.*_grad_" %t.trace | FileCheck %s --implicit-check-not=_general

#include "check.h"

// CHECK: constantBlock_grad
__global__ void constantBlock(double *out, const double *in, int n) {
  int i = blockIdx.x * 16 + threadIdx.x;
  if (i < n)
    out[i] = sin(in[i]);
}

// CHECK: constantTile_grad
__global__ void constantTile(double *out, const double *in, int n) {
  int row = blockIdx.y * 4 + threadIdx.y, col = blockIdx.x * 4 + threadIdx.x;
  if (row < n && col < n)
    out[row * n + col] = sin(in[col * n + row]);
}

// CHECK: severalEach_grad
__global__ void severalEach(double *out, const double *in, int n) {
  for (int k = 0; k < 3; ++k) {
    int i = blockIdx.x * 24 + k * 8 + threadIdx.x;
    if (i < n)
      out[i] = sin(in[i]);
  }
}

// CHECK: twoHalves_grad
__global__ void twoHalves(double *out, const double *in, int n) {
  int i = blockIdx.x * blockDim.x * 2 + threadIdx.x;
  if (i < n)
    out[i] = sin(in[i]);
  if (i + blockDim.x < n)
    out[i + blockDim.x] = sin(in[i + blockDim.x]);
}

// CHECK: adjacent_grad
__global__ void adjacent(double *out, const double *in, int n) {
  int first = (blockIdx.x * blockDim.x + threadIdx.x) * 3;
  for (int k = 0; k < 3; ++k)
    if (first + k < n)
      out[first + k] = sin(in[first + k]);
}

// CHECK: blockToRow_grad
__global__ void blockToRow(double *out, const double *in, int n) {
  for (int c = threadIdx.x; c < n; c += 8)
    out[blockIdx.x * n + c] = sin(in[blockIdx.x * n + c]);
}

// CHECK: planes_grad
__global__ void planes(double *out, const double *in, int n) {
  int x = blockIdx.x * 4 + threadIdx.x, y = blockIdx.y * 2 + threadIdx.y, z = blockIdx.z;
  if (x >= n || y >= n)
    return;
  out[(z * n + y) * n + x] = sin(in[(z * n + y) * n + x]);
}

int main() {
  return CHECK_KERNEL(constantBlock, 3, 16, 0, 41, 41, 41) +
         CHECK_KERNEL(constantTile, dim3(2, 2), dim3(4, 4), 0, 49, 49, 7) +
         CHECK_KERNEL(severalEach, 2, 8, 0, 41, 41, 41) +
         CHECK_KERNEL(twoHalves, 3, 8, 0, 43, 43, 43) +
         CHECK_KERNEL(adjacent, 2, 8, 0, 41, 41, 41) +
         CHECK_KERNEL(blockToRow, 2, 8, 0, 42, 42, 21) +
         CHECK_KERNEL(planes, dim3(2, 3, 2), dim3(4, 2), 0, 50, 50, 5);
}
