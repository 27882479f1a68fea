// Single precision throughout: saxpy with an active factor, then a logistic
// function.

// RUN: %build %s -o %t
// RUN: %run CUCLAD_SIM_SEED=1 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=2 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=3 %t | FileCheck %s
// CHECK: PASS

#include "check.h"

constexpr int N = 24;

__global__ void saxpy(int n, float a, const float *u, float *v) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n)
    v[i] = a * u[i] + v[i];
}

__global__ void logistic(int n, const float *in, float *out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n)
    out[i] = 1.0f / (1.0f + expf(2.0f - in[i]));
}

float f(const float *x) {
  float *d_u, *d_v, *d_p;
  cudaMalloc(&d_u, N * sizeof(float));
  cudaMalloc(&d_v, N * sizeof(float));
  cudaMalloc(&d_p, N * sizeof(float));
  cudaMemcpy(d_u, x + 1, N * sizeof(float), cudaMemcpyHostToDevice);
  cudaMemcpy(d_v, x + 1 + N, N * sizeof(float), cudaMemcpyHostToDevice);

  saxpy<<<1, 32>>>(N, x[0], d_u, d_v);
  logistic<<<1, 32>>>(N, d_v, d_p);

  float p[N];
  cudaMemcpy(p, d_p, N * sizeof(float), cudaMemcpyDeviceToHost);
  cudaFree(d_u);
  cudaFree(d_v);
  cudaFree(d_p);

  float margin = 0.0f;
  for (int i = 0; i < N; ++i)
    margin += p[i] - 0.5f;
  return margin;
}

int main() { return CHECK_HOST(f, 2 * N + 1); }
