// Launches from a host helper function and under `if`s, one taken and one not.

// RUN: %build %s -o %t
// RUN: %run CUCLAD_SIM_SEED=1 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=2 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=3 %t | FileCheck %s
// CHECK: PASS

#include "check.h"

constexpr int N = 60;

__global__ void compress_kernel(double *out, const double *in, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n)
    out[i] = tanh(in[i]);
}

__global__ void amplify_kernel(double *data, double gain, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n)
    data[i] *= gain;
}

void compress(double *d_out, const double *d_in, int n) {
  const int threads = 32;
  compress_kernel<<<(n + threads - 1) / threads, threads>>>(d_out, d_in, n);
}

double f(const double *x) {
  double *d_in, *d_out;
  cudaMalloc(&d_in, N * sizeof(double));
  cudaMalloc(&d_out, N * sizeof(double));
  cudaMemcpy(d_in, x, N * sizeof(double), cudaMemcpyHostToDevice);

  double peak = 0;
  for (int i = 0; i < N; ++i)
    peak = fmax(peak, x[i]);
  if (peak < 4)
    amplify_kernel<<<2, 32>>>(d_in, 1.25, N);
  compress(d_out, d_in, N);
  if (peak > 8)
    amplify_kernel<<<2, 32>>>(d_out, 0.5, N);

  double y[N];
  cudaMemcpy(y, d_out, N * sizeof(double), cudaMemcpyDeviceToHost);
  cudaFree(d_in);
  cudaFree(d_out);

  double energy = 0;
  for (int i = 0; i < N; ++i)
    energy += y[i] * y[i];
  return energy;
}

int main() { return CHECK_HOST(f, N); }
