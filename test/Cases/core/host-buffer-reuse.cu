// A second upload, a device-to-device copy at an offset and a memset, all over
// buffers in use.

// RUN: %build %s -o %t
// RUN: %run CUCLAD_SIM_SEED=1 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=2 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=3 %t | FileCheck %s
// CHECK: PASS

#include "check.h"

constexpr int N = 48;

__global__ void add_squares(double *total, const double *in, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n)
    total[i] += in[i] * in[i];
}

double f(const double *x) {
  const size_t bytes = N * sizeof(double);
  double *d_batch, *d_total;
  cudaMalloc(&d_batch, bytes);
  cudaMalloc(&d_total, bytes);
  cudaMemset(d_total, 0, bytes);

  cudaMemcpy(d_batch, x, bytes, cudaMemcpyHostToDevice);
  add_squares<<<2, 32>>>(d_total, d_batch, N);
  cudaMemcpy(d_batch, x + N, bytes, cudaMemcpyHostToDevice);
  add_squares<<<2, 32>>>(d_total, d_batch, N);

  // Feed the first half of the totals back in as the second half of the batch,
  // and start over.
  cudaMemcpy(d_batch + N / 2, d_total, bytes / 2, cudaMemcpyDeviceToDevice);
  cudaMemset(d_total, 0, bytes);
  add_squares<<<2, 32>>>(d_total, d_batch, N);

  double total[N];
  cudaMemcpy(total, d_total, bytes, cudaMemcpyDeviceToHost);
  cudaFree(d_batch);
  cudaFree(d_total);

  double sum = 0;
  for (int i = 0; i < N; ++i)
    sum += total[i] / (1 + 0.1 * i);
  return sum;
}

int main() { return CHECK_HOST(f, 2 * N); }
