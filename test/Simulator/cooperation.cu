// Cooperative groups, and blocks that wait for each other with no false report.

// REQUIRES: cuda
// RUN: %build --no-plugin %s -o %t
// RUN: %run %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=1 %t | FileCheck %s
// RUN: %t | FileCheck %s
// CHECK: PASS

#include "Inputs/expect.h"

#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

namespace cg = cooperative_groups;

__global__ void tiles() {
  cg::thread_block block = cg::this_thread_block();
  auto tile = cg::tiled_partition<8>(block);
  int rank = tile.thread_rank();
  EXPECT(cg::reduce(tile, rank, cg::plus<int>()) == 28);
  EXPECT(cg::reduce(tile, 0.5 * rank, cg::greater<double>()) == 3.5);
  EXPECT(cg::inclusive_scan(tile, 1.0f) == rank + 1);
  EXPECT(tile.ballot(rank < 3) == 7 && tile.shfl_down(rank, 1) == min(rank + 1, 7));
  auto wide = cg::tiled_partition<64>(block);
  EXPECT(cg::reduce(wide, 1.0, cg::plus<double>()) == 64);
  if (rank % 2) {
    cg::coalesced_group odd = cg::coalesced_threads();
    EXPECT(cg::reduce(odd, 1.0f, cg::plus<float>()) == odd.size());
  }
}

__global__ void wholeGrid(int *cells) {
  cg::grid_group grid = cg::this_grid();
  int self = grid.thread_rank(), opposite = grid.size() - 1 - self;
  cells[self] = self;
  grid.sync();
  EXPECT(cells[opposite] == opposite);
}

// The last block to finish sums what the others wrote.
__global__ void lastBlock(int *parts, unsigned *done, int *sum) {
  __shared__ bool isLast;
  parts[blockIdx.x * blockDim.x + threadIdx.x] = 1;
  __threadfence();
  __syncthreads();
  if (threadIdx.x == 0)
    isLast = atomicAdd(done, 1) == gridDim.x - 1;
  __syncthreads();
  for (unsigned i = threadIdx.x; isLast && i < gridDim.x * blockDim.x; i += blockDim.x)
    atomicAdd(sum, parts[i]);
}

__global__ void locked(int *lock, int *count) {
  while (atomicCAS(lock, 0, 1) != 0) {
  }
  __threadfence();
  ++*count;
  __threadfence();
  atomicExch(lock, 0);
}

// Each block spins until the one before it has published its value.
__global__ void chain(volatile int *ready, int *values) {
  int self = blockIdx.x;
  while (self > 0 && !ready[self - 1]) {
  }
  __threadfence();
  values[self] = self > 0 ? values[self - 1] + 1 : 1;
  __threadfence();
  ready[self] = 1;
}

int main() {
  tiles<<<2, 128>>>();

  Buffer<int> cells(4 * 64);
  void *arguments[] = {&cells.data};
  OK(cudaLaunchCooperativeKernel(wholeGrid, 4, 64, arguments));

  Buffer<unsigned> done(1);
  Buffer<int> sum(1), lock(1), count(1), ready(300), values(300);
  lastBlock<<<4, 64>>>(cells, done, sum);
  locked<<<3, 8>>>(lock, count);
  chain<<<300, 1>>>(ready, values);
  EXPECT(sum.read()[0] == 256 && count.read()[0] == 24 && values.read()[299] == 300);
  return finish();
}
