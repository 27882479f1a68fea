// A struct of device pointers, active scalars and a count is passed to a kernel
// by value.

// RUN: %build %s -o %t
// RUN: %run CUCLAD_SIM_SEED=1 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=2 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=3 %t | FileCheck %s
// CHECK: PASS

#include "check.h"

#include <array>

constexpr int N = 50;

struct Pendulums {
  double *angle;
  double *speed;
  double gravity;
  double damping;
  int count;
};

__global__ void swing(Pendulums p, double dt) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= p.count)
    return;
  p.speed[i] -= dt * (p.gravity * sin(p.angle[i]) + p.damping * p.speed[i]);
  p.angle[i] += dt * p.speed[i];
}

double f(const double *x) {
  Pendulums p;
  p.count = N;
  p.gravity = 9.81 * x[0];
  p.damping = x[1];
  cudaMalloc(&p.angle, N * sizeof(double));
  cudaMalloc(&p.speed, N * sizeof(double));
  cudaMemcpy(p.angle, x + 2, N * sizeof(double), cudaMemcpyHostToDevice);
  cudaMemset(p.speed, 0, N * sizeof(double));

  for (int step = 0; step < 5; ++step)
    swing<<<2, 32>>>(p, 0.05);

  std::array<double, N> angle;
  cudaMemcpy(angle.data(), p.angle, N * sizeof(double), cudaMemcpyDeviceToHost);
  cudaFree(p.angle);
  cudaFree(p.speed);

  double height = 0;
  for (double a : angle)
    height += 1 - cos(a);
  return height;
}

int main() { return CHECK_HOST(f, N + 2); }
