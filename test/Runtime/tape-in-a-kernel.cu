// Gradients that are requested inside a kernel save far more than their local
// memory holds, and together more than their pool.

// REQUIRES: cuda
// RUN: %build -DCLAD_TAPE_POOL_BYTES=3000000 %s -o %t
// RUN: %run CUCLAD_SIM_SEED=3 %t | FileCheck %s
// CHECK: PASS

#include "check.h"

constexpr int Threads = 160, Steps = 1500;

// Each step reads what others have overwritten, so it is saved.
__device__ void relax(double *state, const double *rate) {
  for (int t = 0; t < Steps; ++t)
    state[t * t % 3] += 0.001 * sin(state[(t + 1) % 3]) * *rate;
}

__global__ void run(double *states, double *rate, double *dStates, double *dRate) {
  const int own = 3 * (blockIdx.x * blockDim.x + threadIdx.x);
  if (dStates)
    clad::gradient(relax, "state, rate").execute(states + own, rate, dStates + own, dRate);
  else
    relax(states + own, rate);
}

int main() {
  const check::Values start = check::uniform(3 * Threads, 0.5, 1.5, 1),
                      seed = check::uniform(3 * Threads, -1, 1, 2), rate = {0.7}, zero = {0};
  auto loss = [&](const check::Values &at, double *dStates, double *dRate) {
    check::DeviceArray<double> states(start.data(), start.size()), own(at.data(), 1);
    run<<<2, Threads / 2>>>(states.data, own.data, dStates, dRate);
    return check::dot(states.read(), seed);
  };
  check::DeviceArray<double> dStates(seed.data(), seed.size()), dRate(zero.data(), 1);
  loss(rate, dStates.data, dRate.data);
  const check::Values slope = dRate.read();
  return check::compare<double>([&](const check::Values &at) { return loss(at, nullptr, nullptr); }, rate, &slope);
}
