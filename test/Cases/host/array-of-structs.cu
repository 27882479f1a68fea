// An array of structs that mix int and double fields is copied to the device
// and back.

// RUN: %build %s -o %t
// RUN: %run CUCLAD_SIM_SEED=1 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=2 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=3 %t | FileCheck %s
// CHECK: PASS

#include "check.h"

constexpr int N = 40;

struct Particle {
  int species;
  int steps;
  double position;
  double velocity;
};

__global__ void push(Particle *particles, double dt, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n)
    return;
  Particle p = particles[i];
  double charge = p.species == 0 ? -1.0 : 2.0;
  p.velocity += dt * charge * cos(p.position);
  p.position += dt * p.velocity;
  p.steps += 1;
  particles[i] = p;
}

double f(const double *x) {
  std::vector<Particle> particles(N);
  for (int i = 0; i < N; ++i)
    particles[i] = {i % 3, i % 2, x[2 * i], x[2 * i + 1]};

  Particle *d_particles;
  cudaMalloc(&d_particles, N * sizeof(Particle));
  cudaMemcpy(d_particles, particles.data(), N * sizeof(Particle),
             cudaMemcpyHostToDevice);
  push<<<2, 32>>>(d_particles, 0.3, N);
  push<<<2, 32>>>(d_particles, 0.3, N);
  cudaMemcpy(particles.data(), d_particles, N * sizeof(Particle),
             cudaMemcpyDeviceToHost);
  cudaFree(d_particles);

  double sum = 0;
  for (const Particle &p : particles)
    sum += p.position * p.velocity / p.steps;
  return sum;
}

int main() { return CHECK_HOST(f, 2 * N); }
