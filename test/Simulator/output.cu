// printf, assert and traps, and what the simulator lacks or refuses.

// REQUIRES: cuda
// RUN: %build-sim --no-plugin %s -o %t

#include "Inputs/expect.h"

#include <cassert>

__device__ char word[] = "device";

// RUN: %run-sim %t print | FileCheck %s --check-prefix=PRINT
// PRINT: before
// PRINT-NEXT: x -7 1099511627776 1.50 [  a] device 100%
__global__ void print() { printf("%c %d %lld %.2f [%*s] %s 100%%\n", 'x', -7, 1LL << 40, 1.5f, 3, "a", word); }

// RUN: %run-sim %t assert 2>&1 | FileCheck %s --check-prefix=ASSERT
// ASSERT: error: assertion 'threadIdx.x != 40' failed in kernel 'asserts'
// ASSERT-NEXT: output.cu:[[@LINE+4]] by thread (40,0,0) of block (0,0,0)
// ASSERT: PASS
__global__ void asserts() {
  __syncthreads();
  assert(threadIdx.x != 40);
  __syncthreads();
}

// RUN: %t trap 2>&1 | FileCheck %s --check-prefix=TRAP
// TRAP: error: trap in kernel 'traps'
// TRAP-NEXT: output.cu:[[@LINE+2]] by thread
// TRAP: PASS
__global__ void traps() { __trap(); }

// RUN: not %t instruction 2>&1 | FileCheck %s --check-prefix=INSTRUCTION
// INSTRUCTION: error: unsupported PTX instruction 'pmevent' in kernel 'lacking'
// INSTRUCTION-NEXT: output.cu:[[@LINE+6]]
// RUN: not %t function 2>&1 | FileCheck %s --check-prefix=FUNCTION
// FUNCTION: error: unsupported function 'elsewhere(int)' in kernel 'lacking'
__device__ void elsewhere(int);
__global__ void lacking(int what) {
  if (what == 1)
    asm volatile("pmevent 1;");
  if (what == 2)
    elsewhere(what);
}

// RUN: %t unreached | FileCheck %s --check-prefix=UNREACHED
// UNREACHED: PASS

// RUN: not %t call 2>&1 | FileCheck %s --check-prefix=CALL
// CALL: error: unsupported runtime call 'cudaGraphCreate'

// RUN: not env CUCLAD_SIM_DEVICES=many %t print 2>&1 | FileCheck %s --check-prefix=OPTION
// OPTION: error: CUCLAD_SIM_DEVICES must be a number from 1 to 16, not 'many'

// RUN: %t generated 2>&1 | FileCheck %s --check-prefix=GENERATED
// GENERATED: at <gradient of f>:3 by thread
__global__ void generated();

// RUN: not %t too-much-shared 2>&1 | FileCheck %s --check-prefix=SHARED
// SHARED: error: kernel 'greedy' uses 49153 bytes of static shared memory, and the limit is 49152
__global__ void greedy() {
  __shared__ char bytes[48 * 1024 + 1];
  bytes[threadIdx.x] = 1;
}

// The error stays until the device is reset, and then kernels run again.
void expectSticky(cudaError_t error) {
  EXPECT(cudaDeviceSynchronize() == error);
  void *memory = nullptr;
  EXPECT(cudaGetLastError() == error && cudaMalloc(&memory, 8) == error);
  OK(cudaDeviceReset());
  asserts<<<2, 40>>>();
}

int main(int argc, char **argv) {
  const Scenarios scenarios = {
      {"print", [] { print<<<1, 1>>>(); std::puts("before"); }},
      {"assert", [] { asserts<<<2, 64>>>(); expectSticky(cudaErrorAssert); }},
      {"trap", [] { traps<<<1, 1>>>(); expectSticky(cudaErrorLaunchFailure); }},
      {"generated", [] { generated<<<1, 1>>>(); expectSticky(cudaErrorLaunchFailure); }},
      {"too-much-shared", [] { greedy<<<1, 1>>>(); }},
      {"unreached", [] { lacking<<<1, 1>>>(0); }},
      {"instruction", [] { lacking<<<1, 1>>>(1); }},
      {"function", [] { lacking<<<1, 1>>>(2); }},
      {"call", [] { cudaGraph_t graph; cudaGraphCreate(&graph, 0); }},
  };
  return runScenario(argc, argv, scenarios);
}

#line 3 "<gradient of f>"
__global__ void generated() { __trap(); }
