// A tree reduction in dynamic shared memory, relaunched on a shrinking grid
// until one value is left.

// RUN: %build %s -o %t
// RUN: %run CUCLAD_SIM_SEED=1 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=2 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=3 %t | FileCheck %s
// CHECK: PASS

#include "check.h"

constexpr int N = 400, THREADS = 16;

__global__ void entropy_terms(double *p, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n)
    p[i] = -p[i] * log(p[i]);
}

__global__ void block_sum(double *out, const double *in, int n) {
  extern __shared__ double partial[];
  int tid = threadIdx.x, i = blockIdx.x * blockDim.x + threadIdx.x;
  partial[tid] = i < n ? in[i] : 0.0;
  __syncthreads();
  for (int stride = blockDim.x / 2; stride > 0; stride >>= 1) {
    if (tid < stride)
      partial[tid] += partial[tid + stride];
    __syncthreads();
  }
  if (tid == 0)
    out[blockIdx.x] = partial[0];
}

double f(const double *x) {
  double *d_in, *d_out;
  cudaMalloc(&d_in, N * sizeof(double));
  cudaMalloc(&d_out, (N + THREADS - 1) / THREADS * sizeof(double));
  cudaMemcpy(d_in, x, N * sizeof(double), cudaMemcpyHostToDevice);
  entropy_terms<<<(N + 63) / 64, 64>>>(d_in, N);

  for (int n = N; n > 1;) {
    int blocks = (n + THREADS - 1) / THREADS;
    block_sum<<<blocks, THREADS, THREADS * sizeof(double)>>>(d_out, d_in, n);
    std::swap(d_in, d_out);
    n = blocks;
  }

  double entropy;
  cudaMemcpy(&entropy, d_in, sizeof(double), cudaMemcpyDeviceToHost);
  cudaFree(d_in);
  cudaFree(d_out);
  return entropy * entropy;
}

int main() { return CHECK_HOST(f, N); }
