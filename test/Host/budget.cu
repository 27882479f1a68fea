// A small budget gives the same gradient by recomputing. Whatever the budget,
// the host and the kernels print once, and the host's effects happen once.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s --implicit-check-not=says
// RUN: %run CUCLAD_SIM_SEED=2 %t | FileCheck %s --implicit-check-not=says

#include "check.h"

#include <utility>

constexpr int N = 128, STEPS = 60;
constexpr size_t BYTES = N * sizeof(double);

int stepsTaken = 0;

// A generator's state carries no derivative, but a replay must rewind it.
__global__ void shake(unsigned *state) {
  state[threadIdx.x] = state[threadIdx.x] * 1664525u + 1013904223u + threadIdx.x;
}

__global__ void advance(double *next, const double *u, const unsigned *state) {
  const int i = threadIdx.x;
  next[i] = u[i] + 1e-4 * (state[i] >> 24) * sin(u[(i + 1) % N]);
}

__global__ void damp(double *u, int step) {
  u[threadIdx.x] = tanh(u[threadIdx.x]);
  if (threadIdx.x == 0)
    printf("the kernel says %d\n", step);
}

double f(const double *x, bool talk) {
  double *u, *next, y[N];
  unsigned *state;
  cudaMalloc(&u, BYTES);
  cudaMalloc(&next, BYTES);
  cudaMalloc(&state, N * sizeof(unsigned));
  cudaMemset(state, 0, N * sizeof(unsigned));
  cudaMemcpy(u, x, BYTES, cudaMemcpyHostToDevice);
  for (int step = 0; step < STEPS; ++step) {
    shake<<<1, N>>>(state);
    advance<<<1, N>>>(next, u, state);
    std::swap(u, next);
    ++stepsTaken;
    if (talk && step == STEPS / 2) {
      std::printf("the host says %d\n", step);
      damp<<<1, N>>>(u, step);
    }
  }
  cudaMemcpy(y, u, BYTES, cudaMemcpyDeviceToHost);
  cudaFree(u);
  cudaFree(next);
  cudaFree(state);
  double sum = 0;
  for (int i = 0; i < N; ++i)
    sum += y[i] * y[i];
  return sum;
}

struct Outcome {
  double value;
  check::Values dx;
  clad::MemoryUse memory;
};

Outcome run(const check::Values &x, bool talk, size_t budget) {
  Outcome outcome{0, check::Values(N), {}};
  clad::set_memory_budget(budget);
  stepsTaken = 0;
  outcome.value =
      clad::gradient(f, "x").execute(x.data(), talk, outcome.dx.data());
  outcome.memory = clad::last_call_memory();
  check::requireNoCudaError();
  if (stepsTaken != STEPS)
    check::fail("host code ran again");
  return outcome;
}

void requireRecomputed(const Outcome &tight, const Outcome &roomy) {
  if (roomy.memory.replayedOperations || !tight.memory.replayedOperations)
    check::fail("only the small budget should recompute");
  if (tight.memory.peakSnapshotBytes >= roomy.memory.peakSnapshotBytes)
    check::fail("recomputing saved no memory");
  if (tight.value != roomy.value)
    check::fail("the budget changes the value");
  for (int i = 0; i < N; ++i)
    if (!(std::fabs(tight.dx[i] - roomy.dx[i]) < 1e-12))
      check::fail("the budget changes the gradient");
}

int main() {
  const check::Values x = check::uniform(N, 0.5, 1.5, 1);
  const Outcome roomy = run(x, false, 0);
  requireRecomputed(run(x, false, 1), roomy);

  // CHECK: the host says 30
  // CHECK: the kernel says 30
  // CHECK: the host says 30
  // CHECK: the kernel says 30
  requireRecomputed(run(x, true, 8 * BYTES), run(x, true, 0));

  for (size_t states : {40, 16}) {
    const Outcome tight = run(x, false, states * BYTES);
    requireRecomputed(tight, roomy);
    std::printf("%zu bytes of snapshots, for a budget of %zu\n",
                tight.memory.peakSnapshotBytes, states * BYTES);
    if (tight.memory.peakSnapshotBytes > states * BYTES)
      check::fail("the snapshots exceed the budget");
  }

  // CHECK: PASS
  return check::compare<double>(
      [](const check::Values &at) { return f(at.data(), false); }, x,
      &roomy.dx);
}
