// Each kind of access is checked for alignment, in each kind of memory.

// REQUIRES: cuda
// RUN: %build-sim --no-plugin %s -o %t

#include "Inputs/expect.h"

// RUN: not %run-sim %t global 2>&1 | FileCheck %s --check-prefixes=BAD,READ
// RUN: not %run-sim %t shared 2>&1 | FileCheck %s --check-prefixes=BAD,READ
// RUN: not %run-sim %t local 2>&1 | FileCheck %s --check-prefixes=BAD,READ
// RUN: not %run-sim %t local-by-pointer 2>&1 | FileCheck %s --check-prefixes=BAD,READ
// RUN: not %run-sim %t store 2>&1 | FileCheck %s --check-prefixes=BAD,WRITE
// RUN: not %run-sim %t zero 2>&1 | FileCheck %s --check-prefixes=BAD,WRITE
// RUN: not %run-sim %t undeclared-local 2>&1 | FileCheck %s --check-prefixes=BAD,READ
// RUN: not %run-sim %t undeclared-shared 2>&1 | FileCheck %s --check-prefixes=BAD,READ
// BAD: error: misaligned address in kernel
// READ-NEXT: read of 16 bytes at {{.*}}alignment.cu
// WRITE-NEXT: write of 16 bytes at {{.*}}alignment.cu
// BAD-NEXT: must be a multiple of 16

// RUN: %run-sim %t aligned | FileCheck %s
// RUN: %run-sim CUCLAD_SIM_LEAST_ALIGNMENT=0 %t undeclared-local | FileCheck %s
// RUN: %run-sim CUCLAD_SIM_LEAST_ALIGNMENT=0 %t undeclared-shared | FileCheck %s
// CHECK: PASS

__device__ float4 data[2];

// Clang narrows an access if it can see the variable behind the cast.
__device__ float4 *wide(float *p) { return (float4 *)p; }

__global__ void inGlobal(int at) { data[0] = *wide((float *)data + at); }

template <int Alignment>
__global__ void inShared(int at) {
  alignas(Alignment) __shared__ float run[8];
  data[0] = *wide(run + at);
}

template <int Alignment>
__global__ void inLocal(int at) {
  alignas(Alignment) float run[8] = {};
  data[0] = *wide(run + at);
}

__global__ void byPointer(int at) {
  alignas(16) float run[8] = {};
  float *volatile hidden = run;
  data[0] = *wide(hidden + at);
}

__global__ void store(int at) {
  alignas(16) float run[8] = {};
  *wide(run + at) = data[0];
  data[1].x = run[at];
}

__global__ void zero(int at) { __builtin_memset(wide((float *)data + at), 0, sizeof(float4)); }

void aligned() {
  for (auto kernel : {inGlobal, inShared<16>, inLocal<16>, byPointer, store, zero})
    kernel<<<1, 1>>>(4);
}

int main(int argc, char **argv) {
  const Scenarios scenarios = {
      {"global", [] { inGlobal<<<1, 1>>>(2); }},
      {"shared", [] { inShared<16><<<1, 1>>>(2); }},
      {"local", [] { inLocal<16><<<1, 1>>>(2); }},
      {"local-by-pointer", [] { byPointer<<<1, 1>>>(2); }},
      {"store", [] { store<<<1, 1>>>(2); }},
      {"zero", [] { zero<<<1, 1>>>(2); }},
      {"undeclared-local", [] { inLocal<4><<<1, 1>>>(0); }},
      {"undeclared-shared", [] { inShared<4><<<1, 1>>>(0); }},
      {"aligned", aligned},
  };
  return runScenario(argc, argv, scenarios);
}
