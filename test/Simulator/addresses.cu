// Bad addresses, freed memory and leaks.

// REQUIRES: cuda
// RUN: %build-sim --no-plugin %s -o %t

#include "Inputs/expect.h"

// RUN: not %run-sim %t past-end 2>&1 | FileCheck %s --check-prefixes=KERNEL,PAST
// RUN: not %run-sim %t before-start 2>&1 | FileCheck %s --check-prefixes=KERNEL,BEFORE
// RUN: not %run-sim %t host-pointer 2>&1 | FileCheck %s --check-prefixes=KERNEL,NOWHERE
// RUN: not %run-sim %t null 2>&1 | FileCheck %s --check-prefixes=KERNEL,NOWHERE
// RUN: not %run-sim %t variable 2>&1 | FileCheck %s --check-prefixes=KERNEL,VARIABLE
// RUN: not %run-sim %t freed 2>&1 | FileCheck %s --check-prefixes=FREED,KERNEL
// RUN: not %run-sim %t misaligned 2>&1 | FileCheck %s --check-prefixes=MISALIGNED,KERNEL
// RUN: not %run-sim CUCLAD_SIM_DEVICES=2 %t no-peer 2>&1 | FileCheck %s --check-prefixes=PEER,KERNEL
// FREED: error: use of freed memory
// MISALIGNED: error: misaligned address
// PEER: error: access to another device's memory without peer access
// KERNEL: in kernel 'poke'
// KERNEL-NEXT: write of 4 bytes at {{.*}}addresses.cu:[[@LINE+5]] by thread (0,0,0)
// PAST-NEXT: offset 16 of 16 bytes of device memory allocated at {{.*}}addresses.cu
// BEFORE-NEXT: offset -4 of 16 bytes
// NOWHERE-NEXT: is in no CUDA allocation
// VARIABLE-NEXT: offset 8 of variable 'pair' of 8 bytes
__global__ void poke(int *cells, int index) { cells[index] = 1; }

__device__ int pair[2];

// RUN: not %t null 2>&1 | FileCheck %s --check-prefix=UNCHECKED
// UNCHECKED: error: bad address in kernel 'poke'

// RUN: not %run-sim %t static-shared 2>&1 | FileCheck %s --check-prefix=SHARED
// RUN: not %run-sim %t dynamic-shared 2>&1 | FileCheck %s --check-prefix=SHARED
// RUN: not %run-sim %t local 2>&1 | FileCheck %s --check-prefix=LOCAL
// SHARED: in shared memory, but outside its variables
// LOCAL: offset 16 of a local variable of 16 bytes
__global__ void overrun(int *out, int first, int second, int third) {
  __shared__ int fixed[4];
  extern __shared__ int dynamic[];
  int local[4] = {};
  *out = fixed[first] + dynamic[second] + local[third];
}

// RUN: not %t overflow 2>&1 | FileCheck %s --check-prefix=OVERFLOW
// OVERFLOW: error: stack overflow in kernel 'deep'
__device__ int descend(int depth) {
  volatile int frame[64];
  frame[depth % 64] = depth;
  return depth == 0 ? 0 : descend(depth - 1) + frame[depth % 64];
}
__global__ void deep(int *out) { *out = descend(1000000); }

// RUN: not %run-sim %t literal 2>&1 | FileCheck %s --check-prefix=LITERAL
// LITERAL: error: write to a constant in kernel 'scribble'
// LITERAL-NEXT: write of 1 bytes at {{.*}}addresses.cu:[[@LINE+3]] by thread
__global__ void scribble(int index) {
  const char *text = "literal";
  const_cast<char *>(text)[index] = 'L';
}

// RUN: not %run-sim %t foreign-free 2>&1 | FileCheck %s --check-prefix=FOREIGN
// FOREIGN: error: bad free in kernel 'release'
// FOREIGN-NEXT: addresses.cu:[[@LINE+1]] by thread
__global__ void release(int *memory) { free(memory); }

int *allocate() {
  int *memory = nullptr;
  OK(cudaMalloc(&memory, 4 * sizeof(int)));
  return memory;
}

int *freed() {
  int *memory = allocate();
  OK(cudaFree(memory));
  return memory;
}

// RUN: not %run-sim %t host-access 2>&1 | FileCheck %s --check-prefix=HOST
// HOST: error: host access to device memory
// HOST-NEXT: at {{.*}}addresses.cu:[[@LINE+2]]
// HOST-NEXT: offset 4 of 16 bytes of device memory
void hostAccess() { std::printf("%d\n", allocate()[1]); }

// RUN: not %run-sim CUCLAD_SIM_CONCURRENT_MANAGED=0 %t managed 2>&1 | FileCheck %s --check-prefix=MANAGED
// RUN: %run-sim %t managed | FileCheck %s --check-prefix=CLEAN
// MANAGED: error: host access to managed memory while a kernel may be running
// MANAGED-NEXT: at {{.*}}addresses.cu:[[@LINE+8]]
void managed() {
  int *cells = nullptr;
  OK(cudaMallocManaged(&cells, 2 * sizeof(int)));
  poke<<<1, 1>>>(cells, 0);
  OK(cudaDeviceSynchronize());
  EXPECT(cells[0] == 1);
  poke<<<1, 1>>>(cells, 0);
  cells[1] = 2;
  OK(cudaFree(cells));
}

// RUN: %run-sim %t reset | FileCheck %s --check-prefix=CLEAN
void reset() {
  void *before = nullptr, *pooled = nullptr, *after = nullptr;
  OK(cudaMallocHost(&before, 8));
  OK(cudaMallocAsync(&pooled, 8, nullptr));
  OK(cudaDeviceReset());
  OK(cudaMallocHost(&after, 8));
  EXPECT(after == before);
  OK(cudaFreeHost(after));
  OK(cudaFree(pooled));
}

// RUN: not %run-sim %t double-free 2>&1 | FileCheck %s --check-prefix=TWICE
// TWICE: error: use of freed memory in cudaFree
// TWICE-NEXT: at {{.*}}addresses.cu:[[@LINE+2]]
// TWICE-NEXT: allocated at {{.*}} and freed at
void doubleFree() { FAILS(cudaErrorInvalidValue, cudaFree(freed())); }

// RUN: not %run-sim %t long-copy 2>&1 | FileCheck %s --check-prefix=COPY
// COPY: error: bad address in cudaMemcpy
// COPY-NEXT: for 20 bytes at
void longCopy() {
  int host[5];
  FAILS(cudaErrorInvalidValue, cudaMemcpy(host, allocate(), sizeof(host), cudaMemcpyDeviceToHost));
}

// Outside checking mode these two get CUDA's error, and a leak is no fault.
// RUN: %t double-free | FileCheck %s --check-prefix=CLEAN
// RUN: %t long-copy | FileCheck %s --check-prefix=CLEAN
// CLEAN: PASS

// RUN: not %run-sim %t leak 2>&1 | FileCheck %s --check-prefix=LEAK
// LEAK: error: leak of 1 allocation
// LEAK-NEXT: 16 bytes of device memory allocated at {{.*}}addresses.cu:{{[0-9]+}}, called from {{.*}}addresses.cu:[[@LINE+1]]
void leak() { EXPECT(allocate() != nullptr); }

// The runtime still works in static destructors and atexit handlers.
// RUN: %run-sim %t freed-at-exit | FileCheck %s --check-prefix=CLEAN
struct Owner {
  int *memory = nullptr;
  ~Owner() {
    if (memory)
      poke<<<1, 1>>>(memory, 0);
    OK(cudaFree(memory));
  }
} owner;

void freedAtExit() {
  static int *other = allocate();
  owner.memory = allocate();
  std::atexit([] { OK(cudaFree(other)); });
}

// RUN: %t poison | FileCheck %s --check-prefix=CLEAN
void poison() {
  float value = 0;
  OK(cudaMemcpy(&value, allocate(), sizeof(value), cudaMemcpyDeviceToHost));
  EXPECT(std::isnan(value));
}

void pastVariable() {
  void *address = nullptr;
  OK(cudaGetSymbolAddress(&address, pair));
  poke<<<1, 1>>>(static_cast<int *>(address), 2);
}

void noPeer() {
  int *memory = allocate();
  OK(cudaSetDevice(1));
  poke<<<1, 1>>>(memory, 0);
}

int main(int argc, char **argv) {
  const Scenarios scenarios = {
      {"past-end", [] { poke<<<1, 1>>>(allocate(), 4); }},
      {"before-start", [] { poke<<<1, 1>>>(allocate(), -1); }},
      {"host-pointer", [] { static int host; poke<<<1, 1>>>(&host, 0); }},
      {"null", [] { poke<<<1, 1>>>(nullptr, 0); }},
      {"variable", pastVariable},
      {"freed", [] { poke<<<1, 1>>>(freed(), 0); }},
      {"misaligned", [] { poke<<<1, 1>>>((int *)((char *)allocate() + 2), 0); }},
      {"no-peer", noPeer},
      {"static-shared", [] { overrun<<<1, 1, 16>>>(allocate(), 4, 3, 3); }},
      {"dynamic-shared", [] { overrun<<<1, 1, 16>>>(allocate(), 3, 4, 3); }},
      {"local", [] { overrun<<<1, 1, 16>>>(allocate(), 3, 3, 4); }},
      {"overflow", [] { deep<<<1, 1>>>(allocate()); }},
      {"literal", [] { scribble<<<1, 1>>>(0); }},
      {"foreign-free", [] { release<<<1, 1>>>(allocate()); }},
      {"host-access", hostAccess},
      {"managed", managed},
      {"reset", reset},
      {"double-free", doubleFree},
      {"long-copy", longCopy},
      {"leak", leak},
      {"freed-at-exit", freedAtExit},
      {"poison", poison},
  };
  return runScenario(argc, argv, scenarios);
}
