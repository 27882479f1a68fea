// cudaMallocPitch, with cudaMemcpy2D moving a sub-rectangle in and a single
// strided column out.

// RUN: %build %s -o %t
// RUN: %run CUCLAD_SIM_SEED=1 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=2 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=3 %t | FileCheck %s
// CHECK: PASS

#include "check.h"

constexpr int WIDTH = 17, HEIGHT = 13;          // the host image
constexpr int LEFT = 3, TOP = 2, W = 11, H = 9; // the region of interest

// Each pixel becomes the sum of squares of its row up to that point.
__global__ void row_energy(double *out, size_t outPitch, const double *in,
                           size_t inPitch, int w, int h) {
  int col = blockIdx.x * blockDim.x + threadIdx.x;
  int row = blockIdx.y * blockDim.y + threadIdx.y;
  if (col >= w || row >= h)
    return;
  const double *source = (const double *)((const char *)in + row * inPitch);
  double *target = (double *)((char *)out + row * outPitch);
  double energy = 0;
  for (int c = 0; c <= col; ++c)
    energy += source[c] * source[c];
  target[col] = energy;
}

double f(const double *x) {
  double *d_in, *d_out;
  size_t inPitch, outPitch;
  cudaMallocPitch(&d_in, &inPitch, W * sizeof(double), H);
  cudaMallocPitch(&d_out, &outPitch, W * sizeof(double), H);
  cudaMemcpy2D(d_in, inPitch, x + TOP * WIDTH + LEFT, WIDTH * sizeof(double),
               W * sizeof(double), H, cudaMemcpyHostToDevice);

  row_energy<<<dim3(2, 2), dim3(8, 8)>>>(d_out, outPitch, d_in, inPitch, W, H);

  double corner[4][5], lastColumn[H];
  cudaMemcpy2D(corner, sizeof(corner[0]), d_out, outPitch, sizeof(corner[0]), 4,
               cudaMemcpyDeviceToHost);
  cudaMemcpy2D(lastColumn, sizeof(double), d_out + W - 1, outPitch,
               sizeof(double), H, cudaMemcpyDeviceToHost);
  cudaFree(d_in);
  cudaFree(d_out);

  double sum = 0;
  for (int row = 0; row < 4; ++row)
    for (int col = 0; col < 5; ++col)
      sum += log(corner[row][col]);
  for (int row = 0; row < H; ++row)
    sum += (row + 1) * sqrt(lastColumn[row]);
  return sum;
}

int main() { return CHECK_HOST(f, WIDTH * HEIGHT); }
