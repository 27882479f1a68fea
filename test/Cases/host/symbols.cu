// Active values travel through a __constant__ array and a __device__ variable.

// RUN: %build %s -o %t
// RUN: %run CUCLAD_SIM_SEED=1 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=2 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=3 %t | FileCheck %s
// CHECK: PASS

#include "check.h"

constexpr int N = 80, TERMS = 4;

__constant__ double c_coefficients[TERMS];
__device__ double d_total;

__global__ void sum_polynomial(const double *points, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n)
    return;
  double value = 0;
  for (int k = TERMS - 1; k >= 0; --k)
    value = value * points[i] + c_coefficients[k];
  atomicAdd(&d_total, value * value / n);
}

// x holds the coefficients, the starting value of the total, then the points.
double f(const double *x) {
  cudaMemcpyToSymbol(c_coefficients, x, TERMS * sizeof(double));
  double total = 3 * x[TERMS];
  cudaMemcpyToSymbol(d_total, &total, sizeof(double));

  double *d_points;
  cudaMalloc(&d_points, N * sizeof(double));
  cudaMemcpy(d_points, x + TERMS + 1, N * sizeof(double),
             cudaMemcpyHostToDevice);

  sum_polynomial<<<3, 32>>>(d_points, N);

  cudaMemcpyFromSymbol(&total, d_total, sizeof(double));
  cudaFree(d_points);
  return sqrt(total);
}

int main() { return CHECK_HOST(f, TERMS + 1 + N); }
