// Each pullback is the transpose of what the shuffle itself does.
// REQUIRES: cuda
// RUN: %build --no-plugin %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "Inputs/expect.h"

enum Kind { Index,
            Up,
            Down,
            Xor };

// Lane l's adjoint is 2^l, so a sum says which lanes are in it.
template <bool Uniform>
__global__ void shuffle(Kind kind, unsigned mask, int operand, int width, int *source, double *sum) {
  const int thread = threadIdx.x + blockDim.x * threadIdx.y, lane = thread % 32;
  if (!(mask >> lane & 1))
    return;
  const int by = Uniform ? operand : (operand + lane * lane) % 11;
  const double d = 1U << lane;
  sum[thread] = kind == Index  ? clad::shfl_pullback<Uniform>(mask, d, by, width)
                : kind == Up   ? clad::shfl_up_pullback<Uniform>(mask, d, by, width)
                : kind == Down ? clad::shfl_down_pullback<Uniform>(mask, d, by, width)
                               : clad::shfl_xor_pullback<Uniform>(mask, d, by, width);
  if (source)
    source[thread] = kind == Index  ? __shfl_sync(mask, lane, by, width)
                     : kind == Up   ? __shfl_up_sync(mask, lane, by, width)
                     : kind == Down ? __shfl_down_sync(mask, lane, by, width)
                                    : __shfl_xor_sync(mask, lane, by, width);
}

void check(decltype(shuffle<true>) *kernel, Kind kind, int operand, int width) {
  static OnDevice<int> sources(32, 0);
  static OnDevice<double> sums(64, 0);
  kernel<<<1, 32>>>(kind, ~0U, operand, width, sources.data, sums.data);
  const std::vector<int> source = sources.read();
  // The second warp has 19 lanes.
  for (unsigned mask : {~0U, 0xB6D5F3A9U}) {
    kernel<<<1, dim3(17, 3)>>>(kind, mask, operand, width, nullptr, sums.data);
    const std::vector<double> sum = sums.read();
    for (int thread = 0; thread < 51; ++thread) {
      const unsigned live = thread < 32 ? mask : mask & ((1U << 19) - 1);
      unsigned readers = 0;
      for (int lane = 0; lane < 32; ++lane)
        readers |= unsigned(source[lane] == thread % 32) << lane;
      EXPECT(!(live >> thread % 32 & 1) || sum[thread] == (readers & live));
    }
  }
}

int main() {
  for (Kind kind : {Index, Up, Down, Xor})
    for (int width : {1, 4, 16, 32})
      for (int operand : {0, 1, 3, 8, 21}) {
        check(shuffle<true>, kind, operand, width);
        check(shuffle<false>, kind, operand, width);
      }
  return pass();
}
