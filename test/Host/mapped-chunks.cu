// A buffer that cuMemMap has made of several chunks is one buffer, and the
// driver's releases wait as the runtime's do.

// RUN: %build-sim %s -o %t
// RUN: %run-sim %t | FileCheck %s
// RUN: %run-sim CUCLAD_MEMORY_BUDGET=1K %t | FileCheck %s
// CHECK-COUNT-3: PASS
// CHECK: its mapped size has changed during the call

#include "state.h"

#include <cuda.h>

constexpr size_t Bytes = N * sizeof(double), Chunk = 2 << 20;

void expect(CUresult status) {
  if (status != CUDA_SUCCESS)
    check::fail("a call of the driver failed");
}

void map(CUdeviceptr start) {
  CUmemAllocationProp properties{};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  CUmemGenericAllocationHandle handle;
  expect(cuMemCreate(&handle, Chunk, &properties, 0));
  expect(cuMemMap(start, Chunk, 0, handle, 0));
  const CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  expect(cuMemSetAccess(start, Chunk, &access, 1));
  expect(cuMemRelease(handle));
}

__global__ void wave(double *v) { v[threadIdx.x] = sin(2 * v[threadIdx.x]); }
__global__ void fill(double *v, int step) { v[threadIdx.x] = 1 + 0.1 * step; }
__global__ void weigh(double *v, const double *w) { v[threadIdx.x] = sin(v[threadIdx.x] * w[threadIdx.x]); }

// It lies across the border of two chunks, beside addresses that are not mapped.
double *workspace;

double acrossChunks(const double *x) {
  double values[N], sum = 0;
  cudaMemcpy(workspace, x, Bytes, cudaMemcpyHostToDevice);
  for (int step = 0; step < 2; ++step)
    wave<<<1, N>>>(workspace);
  cudaMemcpy(values, workspace, Bytes, cudaMemcpyDeviceToHost);
  for (const double value : values)
    sum += value;
  return sum;
}

double mapsEachStep(const double *x) {
  double *state = upload(x);
  CUdeviceptr range;
  expect(cuMemAddressReserve(&range, Chunk, 0, 0, 0));
  for (int step = 0; step < 2; ++step) {
    map(range);
    fill<<<1, N>>>(reinterpret_cast<double *>(range), step);
    weigh<<<1, N>>>(state, reinterpret_cast<double *>(range));
    cudaDeviceSynchronize();
    expect(cuMemUnmap(range, Chunk));
  }
  expect(cuMemAddressFree(range, Chunk));
  return sumAndFree(state);
}

double freesWithTheDriver(const double *x) {
  double *state = upload(x);
  CUdeviceptr weights;
  expect(cuMemAlloc(&weights, Bytes));
  fill<<<1, N>>>(reinterpret_cast<double *>(weights), 1);
  weigh<<<1, N>>>(state, reinterpret_cast<double *>(weights));
  expect(cuMemFree(weights));
  return sumAndFree(state);
}

CUdeviceptr reserved;

double grows(const double *x) {
  const double first = acrossChunks(x);
  map(reserved + 3 * Chunk);
  return first * acrossChunks(x);
}

int main() {
  cudaFree(nullptr);
  expect(cuMemAddressReserve(&reserved, 4 * Chunk, 0, 0, 0));
  map(reserved + Chunk);
  map(reserved + 2 * Chunk);
  workspace = reinterpret_cast<double *>(reserved + 2 * Chunk) - N / 2;
  CHECK_HOST(acrossChunks, N);
  CHECK_HOST(mapsEachStep, N);
  CHECK_HOST(freesWithTheDriver, N);
  try {
    CHECK_HOST(grows, N);
  } catch (const clad::Error &error) {
    std::puts(error.what());
  }
  expect(cuMemUnmap(reserved + Chunk, 3 * Chunk));
  expect(cuMemAddressFree(reserved, 4 * Chunk));
}
