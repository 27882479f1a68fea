// Charge deposition after a counting sort, in which particles claim their slots
// by atomicSub on shared memory and sign off by atomicSub on global memory.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

constexpr int kCells = 8, kThreads = 64;

struct Particle {
  double offset, charge;
};

__device__ unsigned undeposited = ~0u;

__global__ void deposit(double *out, const double *in, int n) {
  __shared__ int count[kCells], start[kCells + 1];
  __shared__ Particle sorted[kThreads];
  __shared__ double rho[kCells];
  const int tid = threadIdx.x, i = blockIdx.x * kThreads + tid;
  if (tid < kCells)
    rho[tid] = count[tid] = 0;
  __syncthreads();

  Particle particle;
  int cell = -1;
  if (i < n) {
    double whole, x = fmod(kCells * in[i] + 0.3 * in[n + i], double(kCells));
    particle = {modf(x, &whole), in[2 * n + i]};
    atomicAdd(&count[cell = int(whole)], 1);
  }
  __syncthreads();
  if (tid == 0) {
    start[0] = 0;
    for (int c = 0; c < kCells; ++c)
      start[c + 1] = start[c] + count[c];
  }
  __syncthreads();
  if (cell >= 0)
    sorted[start[cell] + atomicSub(&count[cell], 1) - 1] = particle;
  __syncthreads();
  if (tid >= kCells)
    return;

  double weights[3] = {};
  for (const Particle *p = sorted + start[tid], *end = sorted + start[tid + 1];
       p < end; p++) {
    double d = p->offset - 0.5;
    weights[0] += p->charge * 0.5 * (0.5 - d) * (0.5 - d);
    weights[1] += p->charge * (0.75 - d * d);
    weights[2] += p->charge * 0.5 * (0.5 + d) * (0.5 + d);
  }
#pragma unroll 1
  for (int k = 0; k < 3; ++k)
    atomicAdd_block(&rho[(tid + k + kCells - 1) % kCells], weights[k]);
  atomicSub(&undeposited, unsigned(start[tid + 1] - start[tid]));
  __syncwarp((1u << kCells) - 1);
  atomicAdd(out + tid, rho[tid]);
  atomicAdd(out + kCells, rho[tid] * rho[(tid + 1) % kCells]);
}

int main() {
  const int n = 100;
  return CHECK_KERNEL(deposit, 2, kThreads, 0, kCells + 1, 3 * n, n);
}
