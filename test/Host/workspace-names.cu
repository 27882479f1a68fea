// A caller's device buffer may have several names, and several buffers may
// share an allocation.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s --implicit-check-not=FAIL

#include "state.h"

constexpr size_t BYTES = N * sizeof(double);

double *work, *view;
__device__ double variable[N];

__global__ void square(double *out, const double *in) { out[threadIdx.x] = in[threadIdx.x] * in[threadIdx.x]; }
__global__ void weigh(double *out, const double *by) { out[threadIdx.x] = sin(out[threadIdx.x] * by[threadIdx.x]); }

double kernelReads(const double *x) {
  double *state = upload(x);
  square<<<1, N>>>(work, state);
  weigh<<<1, N>>>(state, view);
  return sumAndFree(state);
}

double copyReads(const double *x) {
  double *state = upload(x);
  square<<<1, N>>>(work, state);
  cudaMemcpy(state, view, BYTES / 2, cudaMemcpyDeviceToDevice);
  return sumAndFree(state);
}

double memsetWrites(const double *x) {
  double *state = upload(x);
  square<<<1, N>>>(work, state);
  cudaMemset(view, 0, BYTES / 2);
  weigh<<<1, N>>>(state, work);
  return sumAndFree(state);
}

double readsVariable(const double *x) {
  double *state = upload(x);
  cudaMemcpyToSymbol(variable, x, BYTES);
  weigh<<<1, N>>>(state, view);
  return sumAndFree(state);
}

double bothHaveAdjoints(const double *x) {
  double *state = upload(x);
  square<<<1, N>>>(work, state);
  square<<<1, N>>>(view, work);
  weigh<<<1, N>>>(state, view);
  return sumAndFree(state);
}

double readsBeforeWriting(const double *x) {
  double *state = upload(x);
  const std::vector<double> halves(N, 0.5);
  cudaMemcpy(view, halves.data(), BYTES, cudaMemcpyHostToDevice);
  weigh<<<1, N>>>(state, view);
  square<<<1, N>>>(work, state);
  weigh<<<1, N>>>(state, work);
  return sumAndFree(state);
}

struct Views {
  double *halves[2];
} views;

// A slice of the workspace, and constants beside it.
double readsSlices(const double *x) {
  double *state = upload(x);
  square<<<1, N / 2>>>(work, state);
  weigh<<<1, N / 2>>>(state, views.halves[1]);
  weigh<<<1, N / 2>>>(state, views.halves[0]);
  return sumAndFree(state);
}

// This pointer is found only as the function runs.
std::vector<double *> list;

double readsAList(const double *x) {
  double *state = upload(x);
  square<<<1, N>>>(work, state);
  weigh<<<1, N / 2>>>(state, list[0]);
  return sumAndFree(state);
}

__constant__ const double *table;
__global__ void weighByTable(double *out) { out[threadIdx.x] = sin(out[threadIdx.x] * table[threadIdx.x]); }

double readsATable(const double *x) {
  double *state = upload(x);
  square<<<1, N>>>(work, state);
  weighByTable<<<1, N>>>(state);
  return sumAndFree(state);
}

double changesATable(const double *x) {
  double *state = upload(x);
  const std::vector<double> halves(N, 0.5);
  cudaMemcpy(work, halves.data(), BYTES, cudaMemcpyHostToDevice);
  weighByTable<<<1, N>>>(state);
  cudaMemset(work, 0, BYTES);
  return sumAndFree(state);
}

#define ATTEMPT(f)                     \
  try {                                \
    CHECK_HOST(f, N);                  \
  } catch (const clad::Error &error) { \
    std::puts(error.what());           \
  }

void attemptAll() {
  ATTEMPT(kernelReads)
  ATTEMPT(copyReads)
  ATTEMPT(memsetWrites)
}

void attemptHiddenPointersTo(double *target) {
  list = {target + 1};
  cudaMemcpyToSymbol(table, &target, sizeof(target));
  ATTEMPT(readsAList)
  ATTEMPT(readsATable)
  ATTEMPT(changesATable)
}

int main() {
  const std::vector<double> ones(N, 1);
  work = upload(ones.data());
  double *other = upload(ones.data());

  // CHECK-COUNT-4: PASS
  view = other;
  attemptAll();
  ATTEMPT(readsVariable)

  // CHECK-COUNT-4: PASS
  view = work;
  attemptAll();
  cudaGetSymbolAddress(reinterpret_cast<void **>(&view), variable);
  ATTEMPT(readsVariable)

  // CHECK-COUNT-2: PASS
  view = work;
  ATTEMPT(bothHaveAdjoints)
  ATTEMPT(readsBeforeWriting)

  // CHECK-COUNT-4: PASS
  views = {{work + 1, work + N / 2}};
  ATTEMPT(readsSlices)
  attemptHiddenPointersTo(other);
  // CHECK-COUNT-3: PASS
  attemptHiddenPointersTo(work);
  cudaFree(work);
  cudaFree(other);
}
