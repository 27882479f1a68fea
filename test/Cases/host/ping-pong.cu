// A time-stepping loop that swaps two device pointers after every step.

// RUN: %build %s -o %t
// RUN: %run CUCLAD_SIM_SEED=1 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=2 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=3 %t | FileCheck %s
// CHECK: PASS

#include "check.h"

#include <utility>

constexpr int N = 96, STEPS = 31;

// Viscous Burgers' equation on a ring.
__global__ void advance(double *next, const double *u, double viscosity,
                        double dt, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n)
    return;
  double left = u[(i + n - 1) % n], right = u[(i + 1) % n];
  next[i] = u[i] +
            dt * (viscosity * (left - 2 * u[i] + right) - u[i] * (u[i] - left));
}

double f(const double *x) {
  double *d_u, *d_next;
  cudaMalloc(&d_u, N * sizeof(double));
  cudaMalloc(&d_next, N * sizeof(double));
  cudaMemcpy(d_u, x + 1, N * sizeof(double), cudaMemcpyHostToDevice);

  const double viscosity = 0.2 * x[0];
  for (int step = 0; step < STEPS; ++step) {
    advance<<<3, 32>>>(d_next, d_u, viscosity, 0.05, N);
    std::swap(d_u, d_next);
  }

  double u[N];
  cudaMemcpy(u, d_u, sizeof(u), cudaMemcpyDeviceToHost);
  cudaFree(d_u);
  cudaFree(d_next);

  double misfit = 0;
  for (int i = 0; i < N; ++i) {
    double error = u[i] - (1 + 0.3 * sin(0.2 * i));
    misfit += error * error;
  }
  return misfit;
}

int main() { return CHECK_HOST(f, N + 1); }
