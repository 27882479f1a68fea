// Atomics and sums, in blocks of any shape.
// REQUIRES: cuda
// RUN: %build --no-plugin %s -o %t
// RUN: %run %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=2 %t | FileCheck %s
// CHECK: PASS

#include "Inputs/expect.h"

template <class T>
__global__ void sums(T *total) {
  const int thread = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
  clad::block_add(total, thread);
  clad::block_add(total + 1, 1);
  clad::block_add((T *)nullptr, 0);
  clad::warp_add(total + 2, thread);
  clad::warp_add(total + 3 + thread % 2, 1);
  if (thread % 3 == 0)
    clad::warp_add(total + 5, 1);
  T mine = 2;
  clad::generic_add(&mine, 1);
  clad::generic_add(total + 6, clad::generic_take(&mine) + mine);
}

template <class T>
void checkSums() {
  for (dim3 block : {dim3(1), dim3(21), dim3(32), dim3(33), dim3(5, 7, 3), dim3(32, 32)}) {
    const int n = block.x * block.y * block.z;
    const int triangle = n * (n - 1), odd = n / 2, thirds = (n + 2) / 3;
    OnDevice<T> total(7, 0);
    sums<<<2, block>>>(total.data);
    EXPECT(total.read() == std::vector<T>{T(triangle), T(2 * n), T(triangle), T(2 * (n - odd)),
                                          T(2 * odd), T(2 * thirds), T(6 * n)});
  }
}

// Each cell's value is taken by exactly one of the threads that try.
template <class T>
__global__ void takeOnce(T *cells, T *taken) {
  clad::atomic_add(taken + threadIdx.x % 4, clad::atomic_take(cells + threadIdx.x % 4));
}

template <class T>
void checkTake() {
  OnDevice<T> cells({1, 2, 3, 4}), taken(4, 10);
  takeOnce<<<2, 40>>>(cells.data, taken.data);
  EXPECT(cells.read() == std::vector<T>(4, 0));
  EXPECT(taken.read() == std::vector<T>{11, 12, 13, 14});
}

__global__ void exchangeAndZero(int *ok) {
  __shared__ int *slot;
  __shared__ __align__(4) char bytes[64];
  bytes[threadIdx.x] = 1;
  if (threadIdx.x == 0)
    slot = ok;
  __syncthreads();
  clad::zero_shared(bytes + 1, 6);
  clad::zero_shared(bytes + 16, 43);
  __syncthreads();
  const int i = threadIdx.x;
  ok[i] = bytes[i] == !((i >= 1 && i < 7) || (i >= 16 && i < 59));
  if (i == 0)
    ok[0] &= clad::atomic_exchange(&slot, ok + 1) == ok && slot == ok + 1;
  if (i == 1)
    ok[1] &= fabs(clad::digamma(ok[1] + 0.0) + 0.5772156649015329) < 1e-14;
}

int main() {
  checkSums<float>();
  checkSums<double>();
  checkSums<int>();
  checkTake<signed char>();
  checkTake<short>();
  checkTake<long>();
  checkTake<float>();
  checkTake<double>();
  OnDevice<int> ok(64, 0);
  exchangeAndZero<<<1, 64>>>(ok.data);
  EXPECT(ok.read() == std::vector<int>(64, 1));
  return pass();
}
