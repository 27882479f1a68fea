// Kernels that count on their threads to keep in step. On the simulator they do
// not, so each gradient is checked against that of the same kernel with barriers.
//
// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK-COUNT-4: PASS

#include "check.h"

template <bool Waits>
__device__ void wait() {
  if constexpr (Waits)
    __syncthreads();
}

// All 32 lanes add, though only some of the sums are used.
template <bool Waits>
__global__ void throughVolatile(double *out, double *in) {
  __shared__ double tile[64];
  const int t = threadIdx.x;
  tile[t] = sin(in[t]);
  __syncthreads();
  volatile double *partial = tile;
  if constexpr (Waits) {
    for (int gap = 32; gap; gap /= 2) {
      if (t < gap)
        tile[t] *= tile[t + gap];
      __syncthreads();
    }
  } else if (t < 32) {
    partial[t] *= partial[t + 32];
    partial[t] *= partial[t + 16];
    partial[t] *= partial[t + 8];
    partial[t] *= partial[t + 4];
    partial[t] *= partial[t + 2];
    partial[t] *= partial[t + 1];
  }
  if (t == 0)
    out[0] = tile[0];
}

template <bool Waits, int Gap>
__device__ void fold(double *tile) {
  wait<Waits || (Gap > 16)>();
  if (threadIdx.x < Gap)
    tile[threadIdx.x] *= tile[threadIdx.x + Gap];
  if constexpr (Gap > 1)
    fold<Waits, Gap / 2>(tile);
}

template <bool Waits>
__global__ void unrolled(double *out, double *in) {
  __shared__ double tile[64];
  tile[threadIdx.x] = in[threadIdx.x];
  fold<Waits, 32>(tile);
  if (threadIdx.x == 0)
    out[0] = tile[0];
}

template <bool Waits>
__global__ void inALoop(double *out, double *in) {
  __shared__ double tile[64];
  const unsigned t = threadIdx.x;
  tile[t] = in[t];
  __syncthreads();
  for (unsigned gap = blockDim.x / 2; gap; gap /= 2) {
    if (t < gap)
      tile[t] *= tile[t + gap];
    if (Waits || gap > 32)
      __syncthreads();
  }
  if (t == 0)
    out[0] = tile[0];
}

template <bool Waits>
__global__ void readThenOverwritten(double *out, double *in) {
  if (threadIdx.x == 0)
    out[0] = exp(in[blockIdx.x * 64 + 40]);
  wait<Waits>();
  in[blockIdx.x * 64 + threadIdx.x] *= in[blockIdx.x * 64 + threadIdx.x];
}

template <class Gradient>
check::Values run(Gradient gradient) {
  const check::Values x = check::uniform(64, 0.9, 1.3, 1), seeds = check::uniform(64, 1, 2, 2);
  check::DeviceArray<double> in(x.data(), 64), out(x.data(), 1), dIn(seeds.data(), 64), dOut(seeds.data(), 1);
  gradient.execute_kernel(1, 64, out.data, in.data, dOut.data, dIn.data);
  check::Values all = dIn.read();
  all.push_back(out.read()[0]);
  return all;
}

void compare(const check::Values &got, const check::Values &want) {
  for (size_t i = 0; i < want.size(); ++i)
    if (!(std::fabs(got[i] - want[i]) <= 1e-12 * std::fabs(want[i])))
      check::fail("the order was lost");
  std::puts("PASS");
}

#define COMPARE(kernel) compare(run(clad::gradient(kernel<false>)), run(clad::gradient(kernel<true>)))

int main() {
  COMPARE(throughVolatile);
  COMPARE(unrolled);
  COMPARE(inALoop);
  COMPARE(readThenOverwritten);
}
