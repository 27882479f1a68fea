// Each kind of race and of bad synchronisation is reported, and its harmless
// neighbour is not.

// REQUIRES: cuda
// RUN: %build-sim --no-plugin %s -o %t

#include "Inputs/expect.h"

// The adjoint of a three-point stencil: three threads add to each cell.
// RUN: not %run-sim %t plain 2>&1 | FileCheck %s --check-prefix=GLOBAL
// RUN: not %run-sim CUCLAD_SIM_SEED=5 %t plain 2>&1 | FileCheck %s --check-prefix=GLOBAL
// GLOBAL: error: race in global memory in kernel 'adjoint<false>'
// GLOBAL-NEXT: at {{.*}}races.cu:[[@LINE+9]] by thread
// GLOBAL-NEXT: at {{.*}}races.cu:[[@LINE+8]] by thread
// GLOBAL-NEXT: of 1032 bytes of device memory allocated at {{.*}}expect.h
template <bool atomic>
__global__ void adjoint(float *d_in) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x, k = 0; k < 3; ++k)
    if (atomic)
      atomicAdd(&d_in[i + k], 1.0f);
    else
      d_in[i + k] += 1;
}

// Outside checking mode a seed loses updates, and always the same ones.
// RUN: env CUCLAD_SIM_SEED=1 %t plain > %t.first
// RUN: env CUCLAD_SIM_SEED=1 %t plain | diff - %t.first
// RUN: FileCheck %s --check-prefix=WRONG < %t.first
// RUN: env CUCLAD_SIM_SEED=2 %t plain | not diff - %t.first
// RUN: env CUCLAD_SIM_SEED=1 CUCLAD_SIM_PLAIN_ATOMICS=1 %t atomic | FileCheck %s --check-prefix=WRONG
// RUN: not %run-sim CUCLAD_SIM_PLAIN_ATOMICS=1 %t atomic 2>&1 | grep "race in global memory"
// RUN: %run-sim CUCLAD_SIM_SEED=1 %t atomic | FileCheck %s --check-prefix=RIGHT
// WRONG: lost updates at {{[0-9]+}}
// RIGHT: lost updates at{{$}}
template <bool atomic>
void runAdjoint() {
  Buffer<float> d_in(258);
  adjoint<atomic><<<4, 64>>>(d_in);
  std::vector<float> sums = d_in.read();
  std::printf("lost updates at");
  for (int i = 2; i < 256; ++i)
    if (sums[i] != 3)
      std::printf(" %d", i);
  std::puts("");
}

// RUN: not %run-sim %t no-barrier 2>&1 | FileCheck %s --check-prefix=SHARED
// RUN: not %run-sim %t warp-barrier 2>&1 | FileCheck %s --check-prefix=SHARED
// SHARED: error: race in shared memory in kernel 'reverse'
// SHARED-DAG: write at {{.*}}races.cu:[[@LINE+4]] by thread
// SHARED-DAG: read at {{.*}}races.cu:[[@LINE+6]] by thread
__global__ void reverse(int *out, bool syncWarp) {
  __shared__ int cells[64];
  cells[threadIdx.x] = threadIdx.x;
  if (syncWarp)
    __syncwarp();
  out[threadIdx.x] = cells[63 - threadIdx.x];
}

// A barrier does not order two blocks, however many threads read in between.
// RUN: not %run-sim %t two-blocks 2>&1 | FileCheck %s --check-prefix=BLOCKS
// BLOCKS: write at {{.*}} of block (2,0,0)
// BLOCKS-NEXT: read at {{.*}} of block ({{[01]}},0,0)
__global__ void readThenWrite(int *cell) {
  int seen = *cell;
  __syncthreads();
  if (blockIdx.x == 2 && threadIdx.x == 0)
    *cell = seen + 1;
}

// RUN: not %run-sim %t no-fence 2>&1 | FileCheck %s --check-prefix=RACE
// RUN: %run-sim %t fence | FileCheck %s --check-prefix=CLEAN
// RACE: error: race in global memory
// CLEAN: PASS
__global__ void publish(int *cells, bool fence) {
  cells[blockIdx.x] = 1;
  if (fence)
    __threadfence();
  if (atomicAdd(&cells[2], 1) == 1)
    cells[3] = cells[0] + cells[1];
}

// RUN: not %run-sim %t other-values 2>&1 | FileCheck %s --check-prefix=RACE
// RUN: %run-sim %t same-value | FileCheck %s --check-prefix=CLEAN
// RUN: %run-sim CUCLAD_SIM_SEED=3 %t same-value | FileCheck %s --check-prefix=CLEAN
__global__ void store(int *cell, int last) {
  *cell = threadIdx.x == 63 ? last : 7;
  EXPECT(*cell > 0);
}

// RUN: not %run-sim %t write-beside-atomics 2>&1 | FileCheck %s --check-prefix=RACE
// RUN: %run-sim %t read-beside-atomics | FileCheck %s --check-prefix=CLEAN
__global__ void besideAtomics(int *cell, bool write) {
  if (*cell < int(threadIdx.x))
    atomicMax(cell, threadIdx.x);
  if (write && threadIdx.x == 63)
    *cell = 0;
}

// RUN: not %run-sim %t overlapping-bytes 2>&1 | FileCheck %s --check-prefix=RACE
// RUN: %run-sim %t own-bytes | FileCheck %s --check-prefix=CLEAN
__global__ void bytes(int *cells, bool readWord) {
  reinterpret_cast<char *>(cells)[threadIdx.x] = 1;
  if (readWord && threadIdx.x == 1)
    cells[3] = cells[0];
}

// RUN: not %run-sim %t divergent 2>&1 | FileCheck %s --check-prefix=DIVERGENT
// DIVERGENT: error: divergent barrier in kernel 'diverge'
// DIVERGENT-NEXT: thread (32,0,0) of block (0,0,0) waits at {{.*}}races.cu:[[@LINE+6]]
// DIVERGENT-NEXT: thread (0,0,0) of block (0,0,0) waits at {{.*}}races.cu:[[@LINE+3]]
__global__ void diverge() {
  if (threadIdx.x < 32)
    __syncthreads();
  else
    __syncthreads();
}

// RUN: not %t deadlock 2>&1 | FileCheck %s --check-prefix=DEADLOCK
// DEADLOCK: error: deadlock in kernel 'shuffle'
// DEADLOCK-DAG: and 15 more wait at {{.*}}races.cu:[[@LINE+6]]
// DEADLOCK-DAG: and 15 more wait at {{.*}}races.cu:[[@LINE+6]]
// RUN: not %run-sim %t mask 2>&1 | FileCheck %s --check-prefix=MASK
// MASK: error: a lane is missing from its own mask in kernel 'shuffle'
__global__ void shuffle(unsigned mask) {
  if (threadIdx.x < 16)
    __shfl_sync(mask, 1, 0);
  __syncthreads();
}

int main(int argc, char **argv) {
  static Buffer<int> cells(64);
  const Scenarios scenarios = {
      {"plain", runAdjoint<false>},
      {"atomic", runAdjoint<true>},
      {"no-barrier", [] { reverse<<<1, 64>>>(cells, false); }},
      {"warp-barrier", [] { reverse<<<1, 64>>>(cells, true); }},
      {"two-blocks", [] { readThenWrite<<<3, 64>>>(cells); }},
      {"no-fence", [] { publish<<<2, 1>>>(cells, false); }},
      {"fence", [] { publish<<<2, 1>>>(cells, true); }},
      {"other-values", [] { store<<<2, 64>>>(cells, 8); }},
      {"same-value", [] { store<<<2, 64>>>(cells, 7); }},
      {"write-beside-atomics", [] { besideAtomics<<<1, 64>>>(cells, true); }},
      {"read-beside-atomics", [] { besideAtomics<<<2, 64>>>(cells, false); }},
      {"overlapping-bytes", [] { bytes<<<1, 8>>>(cells, true); }},
      {"own-bytes", [] { bytes<<<1, 8>>>(cells, false); }},
      {"divergent", [] { diverge<<<1, 64>>>(); }},
      {"deadlock", [] { shuffle<<<1, 32>>>(0xffffffff); }},
      {"mask", [] { shuffle<<<1, 32>>>(0xff); }},
  };
  return runScenario(argc, argv, scenarios);
}
