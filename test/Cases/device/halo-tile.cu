// A 3D launch of 60-thread blocks: a shared tile with a halo, and __constant__
// weights.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

constexpr int kX = 5, kY = 4, kZ = 3;
__constant__ double axisWeight[3] = {0.5, 0.3, 0.2};

__device__ int clampIndex(int i, int n) { return min(max(i, 0), n - 1); }

__global__ void reactDiffuse(double *out, const double *in, int n) {
  __shared__ double tile[kZ + 2][kY + 2][kX + 2];
  int x0 = blockIdx.x * kX, y0 = blockIdx.y * kY, z0 = blockIdx.z * kZ;
  for (int z = threadIdx.z; z < kZ + 2; z += kZ)
    for (int y = threadIdx.y; y < kY + 2; y += kY)
      for (int x = threadIdx.x; x < kX + 2; x += kX)
        tile[z][y][x] =
            in[(clampIndex(z0 + z - 1, n) * n + clampIndex(y0 + y - 1, n)) * n +
               clampIndex(x0 + x - 1, n)];
  __syncthreads();

  int x = threadIdx.x + 1, y = threadIdx.y + 1, z = threadIdx.z + 1;
  if (x0 + x <= n && y0 + y <= n && z0 + z <= n) {
    double u = tile[z][y][x];
    double laplacian =
        axisWeight[0] * (tile[z][y][x - 1] - 2 * u + tile[z][y][x + 1]) +
        axisWeight[1] * (tile[z][y - 1][x] - 2 * u + tile[z][y + 1][x]) +
        axisWeight[2] * (tile[z - 1][y][x] - 2 * u + tile[z + 1][y][x]);
    out[((z0 + z - 1) * n + y0 + y - 1) * n + x0 + x - 1] =
        u * laplacian + u * (1 - u);
  }
}

int main() {
  const int n = 7, cells = n * n * n;
  return CHECK_KERNEL(reactDiffuse, dim3(2, 2, 3), dim3(kX, kY, kZ), 0, cells,
                      cells, n);
}
