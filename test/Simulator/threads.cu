// Indices, barriers, shared and local memory, variables and the heap.

// REQUIRES: cuda
// RUN: %build --no-plugin %s -o %t
// RUN: %run %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=1 %t | FileCheck %s
// RUN: %t | FileCheck %s
// CHECK: PASS

#include "Inputs/expect.h"

#include <cstdint>

__global__ void number(unsigned *visits) {
  unsigned block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  unsigned thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  unsigned lane;
  asm("mov.u32 %0, %%laneid;" : "=r"(lane));
  EXPECT(lane == thread % warpSize);
  ++visits[block * blockDim.x * blockDim.y * blockDim.z + thread];
}

// Restrict must not let a value survive the barrier in a register.
__global__ void rotate(int *__restrict__ cells) {
  __shared__ int fixed[1024];
  extern __shared__ int dynamic[];
  unsigned bytes;
  asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(bytes));
  EXPECT(bytes == 1024 * sizeof(int));
  int self = threadIdx.x, next = (self + 1) % 1024;
  cells[self] = fixed[self] = self;
  dynamic[self] = -self;
  __syncthreads();
  cells[next] = fixed[next] - dynamic[next] + 1;
  __syncthreads();
  EXPECT(cells[self] == 2 * self + 1);
}

__global__ void vote() {
  if (threadIdx.x >= 70)
    return;
  EXPECT(__syncthreads_count(threadIdx.x % 2) == 35);
  EXPECT(__syncthreads_and(threadIdx.x < 70) && !__syncthreads_and(threadIdx.x != 3));
  EXPECT(__syncthreads_or(threadIdx.x == 69) && !__syncthreads_or(0));
}

__noinline__ __device__ void addTo(double *anywhere) { atomicAdd(anywhere, 1.0); }

__global__ void spaces(double *global) {
  __shared__ double shared;
  double local = 0;
  EXPECT(__isGlobal(global) && !__isGlobal(&shared) && !__isGlobal(&local));
  EXPECT(__isShared(&shared) && !__isShared(global) && __isLocal(&local));
  if (threadIdx.x == 0)
    shared = 0;
  __syncthreads();
  addTo(&shared);
  addTo(global);
  __syncthreads();
  EXPECT(shared == 40 && *global == 40);
}

struct Counters {
  unsigned wrapping, bits, swapped, scoped;
  int lowest;
  float exchanged;
};

__global__ void atomics(Counters *c) {
  atomicInc(&c->wrapping, 9);
  atomicOr(&c->bits, 1U << threadIdx.x % 16);
  atomicMin(&c->lowest, -int(threadIdx.x));
  atomicExch(&c->exchanged, 2.5f);
  atomicAdd_block(&c->scoped, 2U);
  for (unsigned seen = 0, old; (old = atomicCAS(&c->swapped, seen, seen + 3)) != seen;)
    seen = old;
}

__device__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

__global__ void recurse() { EXPECT(fibonacci(threadIdx.x % 2 + 6) == (threadIdx.x % 2 ? 13 : 8)); }

__global__ void bigLocal(int stride) {
  double table[8192];
  for (int i = 0; i < 8192; ++i)
    table[i * stride % 8192] = i + threadIdx.x;
  __syncthreads();
  EXPECT(table[5 * stride] == 5 + threadIdx.x);
}

struct Shape {
  __device__ virtual int corners() const { return 0; }
};
struct Square : Shape {
  __device__ int corners() const override { return 4; }
};

__device__ int twice(int x) { return 2 * x; }
__device__ int (*function)(int) = twice;
__device__ int counter = 5;
__device__ int *counterAddress = &counter;
__constant__ float weights[3] = {1, 2, 3};

struct Big {
  char tag;
  alignas(16) double values[40];
};

__global__ void variables(char small, Big big, bool flag) {
  EXPECT(small == -3 && big.tag == 'b' && big.values[39] == 7 && flag);
  EXPECT(function(counter) == 10 && weights[threadIdx.x] == 1 && weights[2] == 9);
  EXPECT(__isConstant(weights));
  ++*counterAddress;
  Shape *shape = new Square;
  EXPECT(shape->corners() == 4);
  free(shape);
  // An optimiser may take an allocation that nothing uses for a success.
  void *volatile tooLarge = malloc(64 << 20);
  EXPECT(tooLarge == nullptr);
}

int main() {
  Buffer<unsigned> visits(2 * 3 * 4 * 5 * 6 * 7);
  number<<<dim3(2, 3, 4), dim3(5, 6, 7)>>>(visits);
  for (unsigned count : visits.read())
    EXPECT(count == 1);

  Buffer<int> cells(1024);
  rotate<<<1, 1024, 1024 * sizeof(int)>>>(cells);
  vote<<<3, 100>>>();
  Buffer<double> total(1);
  spaces<<<1, 40>>>(total);
  recurse<<<1, 2>>>();
  bigLocal<<<1, 64>>>(3);

  Buffer<Counters> counters(1);
  atomics<<<1, 64>>>(counters);
  Counters c = counters.read()[0];
  EXPECT(c.wrapping == 4 && c.bits == 0xffff && c.lowest == -63);
  EXPECT(c.exchanged == 2.5f && c.scoped == 128 && c.swapped == 192);

  float weight = 9;
  OK(cudaMemcpyToSymbol(weights, &weight, sizeof(float), 2 * sizeof(float)));
  Big big = {'b', {}};
  big.values[39] = 7;
  variables<<<1, 1>>>(-3, big, true);
  int after = 0;
  OK(cudaMemcpyFromSymbol(&after, counter, sizeof(int)));
  EXPECT(after == 6);
  return finish();
}
