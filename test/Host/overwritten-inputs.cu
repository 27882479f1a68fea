// Whatever overwrites a buffer, and under whatever name, pullbacks and replays
// read what the original read.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=1 CUCLAD_MEMORY_BUDGET=5K %t | FileCheck %s
// RUN: %run CUCLAD_SIM_CONCURRENT_MANAGED=0 CUCLAD_MEMORY_BUDGET=1 %t | FileCheck %s
// CHECK-COUNT-9: PASS

#include "state.h"

#include <cstring>

constexpr size_t Bytes = N * sizeof(double);
constexpr int Steps = 24;

__global__ void advance(double *u, const double *by) { u[threadIdx.x] += 0.1 * sin(u[threadIdx.x] * by[threadIdx.x]); }

double *pinned, *mapped, *managed, *forcing, *forcingToo;

// A small part of the buffer is uploaded, from memory that is older than the call.
double stagesAPart(const double *x) {
  double *state = upload(x);
  cudaMemset(forcing, 0, Bytes);
  for (int step = 0; step < Steps; ++step) {
    pinned[0] = 1 + step % 5;
    cudaMemcpyAsync(forcing + step % 4, pinned, sizeof(double), cudaMemcpyHostToDevice);
    advance<<<1, N>>>(state, forcing);
    cudaStreamSynchronize(nullptr);
  }
  return sumAndFree(state);
}

double stagesInManagedMemory(const double *x) {
  double *state = upload(x);
  for (int step = 0; step < Steps; ++step) {
    std::fill(managed, managed + N, 1 + step % 3);
    cudaMemcpy(forcing, managed, Bytes, cudaMemcpyDefault);
    advance<<<1, N>>>(state, forcing);
    cudaDeviceSynchronize();
  }
  return sumAndFree(state);
}

// The host changes the state on its way through the staging buffer.
double makesARoundTrip(const double *x) {
  double *state = upload(x), *staging;
  cudaMallocHost(&staging, Bytes);
  for (int step = 0; step < Steps; ++step) {
    advance<<<1, N>>>(state, state);
    cudaMemcpy(staging, state, Bytes, cudaMemcpyDeviceToHost);
    staging[step] *= staging[step + 1];
    cudaMemcpy(state, staging, Bytes, cudaMemcpyHostToDevice);
  }
  cudaFreeHost(staging);
  return sumAndFree(state);
}

CLAD_NONDIFFERENTIABLE void refill(int step) {
  for (int i = 0; i < N; ++i)
    pinned[i] = 1 + 0.1 * step;
}

double refillsInACall(const double *x) {
  double *state = upload(x);
  for (int step = 0; step < Steps; ++step) {
    refill(step);
    advance<<<1, N>>>(state, mapped);
    cudaDeviceSynchronize();
  }
  return sumAndFree(state);
}

CLAD_NONDIFFERENTIABLE void send(int step) {
  const check::Values values(N, 1 + 0.1 * step);
  cudaMemcpy(forcingToo, values.data(), Bytes, cudaMemcpyHostToDevice);
}

double copiesInACall(const double *x) {
  double *state = upload(x);
  for (int step = 0; step < Steps; ++step) {
    send(step);
    advance<<<1, N>>>(state, forcing);
  }
  return sumAndFree(state);
}

double **table;
__global__ void fillThrough(double *const *buffers, int step) { buffers[0][threadIdx.x] = 1 + 0.1 * step; }

double writesThroughATable(const double *x) {
  double *state = upload(x);
  for (int step = 0; step < Steps; ++step) {
    fillThrough<<<1, N>>>(table, step);
    advance<<<1, N>>>(state, forcing);
  }
  return sumAndFree(state);
}

__global__ void tick(const int *clock) { ++*const_cast<int *>(clock); }
__global__ void byClock(double *u, const int *clock) { u[threadIdx.x] += 0.1 * sin(u[threadIdx.x] * (*clock % 3)); }

double writesThroughConst(const double *x) {
  double *state = upload(x);
  int *clock;
  cudaMalloc(&clock, sizeof(int));
  cudaMemset(clock, 0, sizeof(int));
  for (int step = 0; step < Steps; ++step) {
    tick<<<1, 1>>>(clock);
    byClock<<<1, N>>>(state, clock);
  }
  cudaFree(clock);
  return sumAndFree(state);
}

// The host changes one cell, a few or most of them, between launches.
double touchesTheState(const double *x) {
  double *state, sum = 0;
  cudaMallocManaged(&state, Bytes);
  std::copy(x, x + N, state);
  for (int step = 0; step < Steps; ++step) {
    advance<<<1, N>>>(state, state);
    cudaDeviceSynchronize();
    for (int i = step % 5 == 4 ? 20 : step % 3; i >= 0; --i)
      state[3 + i] *= 1 + 0.01 * state[0];
    if (step % 7 == 6)
      memset(state + 3, 0, 3 * sizeof(double));
  }
  for (int i = 0; i < N; ++i)
    sum += state[i];
  cudaFree(state);
  return sum;
}

// The host's adjoint code touches managed memory that no kernel is given.
double keepsManagedMemoryApart(const double *x) {
  double *scratch;
  cudaMallocManaged(&scratch, Bytes);
  double *state = upload(x);
  for (int i = 0; i < N; ++i)
    scratch[i] = x[i] * x[N - 1 - i];
  advance<<<1, N>>>(state, state);
  const double sum = sumAndFree(state) * scratch[3];
  cudaFree(scratch);
  return sum;
}

int main() {
  cudaHostAlloc(&pinned, Bytes, cudaHostAllocMapped);
  cudaHostGetDevicePointer(&mapped, pinned, 0);
  cudaMallocManaged(&managed, Bytes);
  cudaMalloc(&forcing, Bytes);
  forcingToo = forcing;
  cudaMalloc(&table, sizeof(forcing));
  cudaMemcpy(table, &forcing, sizeof(forcing), cudaMemcpyHostToDevice);
  CHECK_HOST(stagesAPart, N);
  CHECK_HOST(stagesInManagedMemory, N);
  CHECK_HOST(makesARoundTrip, N);
  CHECK_HOST(refillsInACall, N);
  CHECK_HOST(copiesInACall, N);
  CHECK_HOST(writesThroughATable, N);
  CHECK_HOST(writesThroughConst, N);
  CHECK_HOST(touchesTheState, N);
  CHECK_HOST(keepsManagedMemoryApart, N);
  cudaFreeHost(pinned);
  cudaFree(managed);
  cudaFree(forcing);
  cudaFree(table);
}
