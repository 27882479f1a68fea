// A caller's buffer that carries a derivative may not be reached under a name
// that has none.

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

int main() {
  const std::vector<double> ones(N, 1);
  work = upload(ones.data());
  double *other = upload(ones.data());

  // CHECK-COUNT-4: PASS
  view = other;
  attemptAll();
  ATTEMPT(readsVariable)

  // CHECK-COUNT-4: workspace-names.cu:{{[0-9]+}}: a buffer that carries a derivative is also reached under another name
  view = work;
  attemptAll();
  cudaGetSymbolAddress(reinterpret_cast<void **>(&view), variable);
  ATTEMPT(readsVariable)

  // CHECK-COUNT-2: PASS
  view = work;
  ATTEMPT(bothHaveAdjoints)
  ATTEMPT(readsBeforeWriting)
  cudaFree(work);
  cudaFree(other);
}
