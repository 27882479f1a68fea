// The last plane of a grid of floats holds a byte of flags for each cell. The kernel only branches on it.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

constexpr int cells = 8;

__global__ void relax(float *next, const float *grid) {
  int i = threadIdx.x;
  bool wall = *reinterpret_cast<const unsigned char *>(&grid[cells + i]) & 1;
  next[i] = wall ? -grid[i] : grid[i] * grid[(i + 1) % cells];
}

float f(const float *x) {
  float *grid, *next, h[cells], sum = 0;
  const unsigned flags[cells] = {1, 0, 0, 1, 0, 0, 0, 1};
  cudaMalloc(&grid, 2 * sizeof h);
  cudaMalloc(&next, sizeof h);
  cudaMemcpy(grid, x, sizeof h, cudaMemcpyHostToDevice);
  cudaMemset(grid + cells, 0, sizeof h);
  for (int i = 0; i < cells; ++i)
    if (flags[i])
      cudaMemset(grid + cells + i, 1, 1);
  relax<<<1, cells>>>(next, grid);
  cudaMemcpy(h, next, sizeof h, cudaMemcpyDeviceToHost);
  cudaFree(grid);
  cudaFree(next);
  for (float e : h)
    sum += e;
  return sum;
}

int main() { return CHECK_HOST(f, cells); }
