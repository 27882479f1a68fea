// Active scalars passed to a kernel by value: every thread contributes to their
// adjoints.

// RUN: %build %s -o %t
// RUN: %run CUCLAD_SIM_SEED=1 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=2 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=3 %t | FileCheck %s
// CHECK: PASS

#include "check.h"

constexpr int N = 70;

__global__ void wave(double *out, const double *time, double amplitude,
                     double frequency, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n)
    out[i] = amplitude * cos(frequency * time[i]);
}

// x holds the amplitude, half the frequency, then N sample times.
double f(const double *x) {
  double *d_time, *d_signal;
  cudaMalloc(&d_time, N * sizeof(double));
  cudaMalloc(&d_signal, N * sizeof(double));
  cudaMemcpy(d_time, x + 2, N * sizeof(double), cudaMemcpyHostToDevice);

  double frequency = 2 * x[1];
  wave<<<3, 32>>>(d_signal, d_time, x[0], frequency, N);

  double signal[N];
  cudaMemcpy(signal, d_signal, sizeof(signal), cudaMemcpyDeviceToHost);
  cudaFree(d_time);
  cudaFree(d_signal);

  double misfit = 0;
  for (int i = 0; i < N; ++i)
    misfit += (signal[i] - 0.3) * (signal[i] - 0.3);
  return misfit;
}

int main() { return CHECK_HOST(f, N + 2); }
