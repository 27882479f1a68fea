// CUB's warp, block and device primitives, which are full of inline PTX.

// REQUIRES: cuda
// RUN: %build --no-plugin %s -o %t
// RUN: %run %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=1 %t | FileCheck %s
// RUN: %t | FileCheck %s
// CHECK: PASS

#include "Inputs/expect.h"

#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <cub/warp/warp_scan.cuh>

template <class T>
__global__ void primitives() {
  using Reduce = cub::BlockReduce<T, 96>;
  using Scan = cub::BlockScan<T, 96>;
  using WarpReduce = cub::WarpReduce<T, 16>;
  using WarpScan = cub::WarpScan<T>;
  __shared__ typename Reduce::TempStorage reduce;
  __shared__ typename Scan::TempStorage scan;
  __shared__ typename WarpReduce::TempStorage warpReduce[6];
  __shared__ typename WarpScan::TempStorage warpScan[3];
  int self = threadIdx.x;

  T sum = Reduce(reduce).Sum(T(self), 70);
  EXPECT(self != 0 || sum == 35 * 69);
  T before, through;
  Scan(scan).ExclusiveSum(T(2), before);
  EXPECT(before == T(2 * self));
  sum = WarpReduce(warpReduce[self / 16]).Sum(T(3));
  EXPECT(self % 16 != 0 || sum == 48);
  WarpScan(warpScan[self / 32]).InclusiveSum(T(1), through);
  EXPECT(through == T(self % 32 + 1));
}

__global__ void sort() {
  using Sort = cub::BlockRadixSort<int, 64, 2>;
  __shared__ typename Sort::TempStorage storage;
  int self = threadIdx.x;
  int keys[2] = {2 * self * 37 % 128 - 64, (2 * self + 1) * 37 % 128 - 64};
  Sort(storage).Sort(keys);
  EXPECT(keys[0] == 2 * self - 64 && keys[1] == 2 * self - 63);
}

int main() {
  primitives<float><<<2, 96>>>();
  primitives<double><<<2, 96>>>();
  primitives<long long><<<2, 96>>>();
  sort<<<1, 64>>>();

  const int n = 20000;
  Buffer<int> ones(n), sums(n);
  OK(cudaMemcpy(ones, std::vector<int>(n, 1).data(), n * sizeof(int), cudaMemcpyHostToDevice));
  size_t bytes = 0;
  OK(cub::DeviceScan::InclusiveSum(nullptr, bytes, ones.data, sums.data, n));
  Buffer<char> scratch(bytes);
  OK(cub::DeviceScan::InclusiveSum(scratch.data, bytes, ones.data, sums.data, n));
  std::vector<int> result = sums.read();
  for (int i = 0; i < n; ++i)
    EXPECT(result[i] == i + 1);
  return finish();
}
