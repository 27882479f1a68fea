// Shuffles, votes, matches and reductions, with masks and widths.

// REQUIRES: cuda
// RUN: %build --no-plugin --offload-arch=sm_80 --cuda-include-ptx=full %s -o %t
// RUN: %run %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=1 %t | FileCheck %s
// RUN: %t | FileCheck %s
// CHECK: PASS

#include "Inputs/expect.h"

constexpr unsigned full = 0xffffffff;

__global__ void shuffles() {
  int lane = threadIdx.x % 32;
  EXPECT(__shfl_sync(full, lane, 5) == 5);
  EXPECT(__shfl_sync(full, lane, 11, 8) == lane / 8 * 8 + 3);
  EXPECT(__shfl_up_sync(full, lane, 3, 16) == (lane % 16 < 3 ? lane : lane - 3));
  EXPECT(__shfl_down_sync(full, lane, 3, 8) == (lane % 8 >= 5 ? lane : lane + 3));
  EXPECT(__shfl_xor_sync(full, lane + 0.1, 6) == (lane ^ 6) + 0.1);
  // A lane may read from an earlier segment, but not from a later one.
  EXPECT(__shfl_xor_sync(full, lane, 8, 8) == (lane & 8 ? lane - 8 : lane));
  // Two halves of a warp meet apart, at two instructions each.
  unsigned half = lane < 16 ? 0xffff : 0xffff0000;
  if (lane % 2)
    EXPECT(__shfl_xor_sync(half, lane, 1) == 99 + lane);
  else
    EXPECT(__shfl_xor_sync(half, 100 + lane, 1) == lane + 1);
}

__global__ void votes() {
  int lane = threadIdx.x % 32, same = 0;
  EXPECT(__ballot_sync(full, lane % 4 == 0) == 0x11111111);
  EXPECT(__all_sync(full, lane < 32) && !__all_sync(full, lane));
  EXPECT(__any_sync(full, lane == 31) && !__any_sync(full, 0));
  EXPECT(__uni_sync(full, 0) && !__uni_sync(full, lane == 1));
  EXPECT(__match_any_sync(full, lane / 4) == 0xfU << lane / 4 * 4);
  EXPECT(__match_any_sync(full, (long long)(lane / 16) << 40) == 0xffffU << lane / 16 * 16);
  EXPECT(__match_all_sync(full, 7, &same) == full && same);
  EXPECT(__match_all_sync(full, lane, &same) == 0 && !same);
// Clang 19's own header swaps the mask and the value of these.
#if __CUDA_ARCH__ >= 800 && __clang_major__ > 19
  EXPECT(__reduce_add_sync(full, lane) == 496 && __reduce_or_sync(full, lane) == 31);
  EXPECT(__reduce_min_sync(full, lane - 5) == -5);
  EXPECT(__reduce_max_sync(full, unsigned(lane - 5)) == full);
#endif
}

__global__ void partial() {
  int lane = threadIdx.x % 32;
  EXPECT(__ballot_sync(full, 1) == (threadIdx.x < 32 ? full : 0xff));
  if (lane % 2 == 0) {
    unsigned active = __activemask();
    EXPECT((active >> lane & 1) && !(active & 0xaaaaaaaa));
    EXPECT(__ballot_sync(active, 1) == active);
  }
}

__global__ void exchange() {
  __shared__ int cells[64];
  cells[threadIdx.x] = threadIdx.x;
  __syncwarp();
  EXPECT(cells[threadIdx.x ^ 31] == (threadIdx.x ^ 31));
}

int main() {
  shuffles<<<2, 64>>>();
  votes<<<2, 64>>>();
  partial<<<1, 40>>>();
  exchange<<<2, 64>>>();
  return finish();
}
