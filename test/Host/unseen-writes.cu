// A pullback sees what its kernel saw, however that has changed since.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK-COUNT-3: PASS

#include "state.h"

__constant__ double gain;
__device__ int table[N];

__global__ void fillTable(int step) { table[threadIdx.x] = 1 + step; }
__global__ void byGain(double *out) { out[threadIdx.x] = sin(out[threadIdx.x] * gain); }
__global__ void byTable(double *out) { out[threadIdx.x] = sin(out[threadIdx.x] * table[threadIdx.x]); }
__global__ void byBuffer(double *out, const double *by) { out[threadIdx.x] = sin(out[threadIdx.x] * by[threadIdx.x]); }

CLAD_NONDIFFERENTIABLE void setGain(int step) {
  const double value = 1 + 0.3 * step;
  cudaMemcpyToSymbol(gain, &value, sizeof(value));
}

CLAD_NONDIFFERENTIABLE void setTable(int step) { fillTable<<<1, N>>>(step); }

double copiesInACall(const double *x) {
  double *state = upload(x);
  for (int step = 0; step < 3; ++step) {
    setGain(step);
    byGain<<<1, N>>>(state);
  }
  return sumAndFree(state);
}

double launchesInACall(const double *x) {
  double *state = upload(x);
  for (int step = 0; step < 3; ++step) {
    setTable(step);
    byTable<<<1, N>>>(state);
  }
  return sumAndFree(state);
}

double writesMappedMemory(const double *x) {
  double *state = upload(x), *onHost, *onDevice;
  cudaHostAlloc(&onHost, N * sizeof(double), cudaHostAllocMapped);
  if (cudaHostGetDevicePointer(&onDevice, onHost, 0) != cudaSuccess)
    check::fail("not mapped");
  for (int step = 0; step < 3; ++step) {
    for (int i = 0; i < N; ++i)
      onHost[i] = x[i] + 0.2 * step;
    byBuffer<<<1, N>>>(state, onDevice);
    cudaDeviceSynchronize();
  }
  cudaFreeHost(onHost);
  return sumAndFree(state);
}

int main() { return CHECK_HOST(copiesInACall, N) + CHECK_HOST(launchesInACall, N) + CHECK_HOST(writesMappedMemory, N); }
