// Every runtime call wrapped in an error-checking macro, (void**) casts and a
// dim3 launch.

// RUN: %build %s -o %t
// RUN: %run CUCLAD_SIM_SEED=1 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=2 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=3 %t | FileCheck %s
// CHECK: PASS

#include "check.h"

#define CUDA_CHECK(call)                                 \
  do {                                                   \
    cudaError_t err = (call);                            \
    if (err != cudaSuccess) {                            \
      fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, \
              cudaGetErrorString(err));                  \
      exit(1);                                           \
    }                                                    \
  } while (0)

constexpr int ROWS = 12, COLS = 20;

__global__ void outer_product(double *c, const double *u, const double *v,
                              int rows, int cols) {
  int col = blockIdx.x * blockDim.x + threadIdx.x;
  int row = blockIdx.y * blockDim.y + threadIdx.y;
  if (row < rows && col < cols)
    c[row * cols + col] = u[row] * v[col];
}

double f(const double *x) {
  double *d_u = NULL, *d_v = NULL, *d_c = NULL;
  CUDA_CHECK(cudaMalloc((void **)&d_u, ROWS * sizeof(double)));
  CUDA_CHECK(cudaMalloc((void **)&d_v, COLS * sizeof(double)));
  CUDA_CHECK(cudaMalloc((void **)&d_c, ROWS * COLS * sizeof(double)));
  CUDA_CHECK(cudaMemcpy(d_u, x, ROWS * sizeof(double), cudaMemcpyHostToDevice));
  CUDA_CHECK(
      cudaMemcpy(d_v, x + ROWS, COLS * sizeof(double), cudaMemcpyHostToDevice));

  dim3 block(8, 8);
  dim3 grid((COLS + block.x - 1) / block.x, (ROWS + block.y - 1) / block.y);
  outer_product<<<grid, block>>>(d_c, d_u, d_v, ROWS, COLS);
  CUDA_CHECK(cudaGetLastError());
  CUDA_CHECK(cudaDeviceSynchronize());

  double *c = (double *)malloc(ROWS * COLS * sizeof(double));
  CUDA_CHECK(
      cudaMemcpy(c, d_c, ROWS * COLS * sizeof(double), cudaMemcpyDeviceToHost));
  double sum = 0;
  for (int i = 0; i < ROWS * COLS; ++i)
    sum += log(1 + c[i]);

  free(c);
  CUDA_CHECK(cudaFree(d_u));
  CUDA_CHECK(cudaFree(d_v));
  CUDA_CHECK(cudaFree(d_c));
  return sum;
}

int main() { return CHECK_HOST(f, ROWS + COLS); }
