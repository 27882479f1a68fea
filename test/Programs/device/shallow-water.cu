// Shallow water on a periodic tile, with 1024 threads and all 48 KB of static
// shared memory. Rows past the domain return before the barriers.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

constexpr int kSide = 32;

struct Cell {
  double h, hu, hv;
};

template <int Axis>
__device__ Cell flux(const Cell &c) {
  double pressure = 0.5 * c.h * c.h;
  if constexpr (Axis == 0)
    return {c.hu, c.hu * c.hu / c.h + pressure, c.hu * c.hv / c.h};
  else
    return {c.hv, c.hu * c.hv / c.h, c.hv * c.hv / c.h + pressure};
}

__global__ void __launch_bounds__(1024)
    advance(double *out, const double *in, int n) {
  __shared__ Cell field[2][kSide][kSide];
  static_assert(sizeof(field) == 48 * 1024);
  const int x = threadIdx.x, y = threadIdx.y;
  if (y >= n)
    return;
  const int i = y * kSide + x, plane = n * kSide;
  field[0][y][x] = {in[i], in[plane + i] - 1, in[2 * plane + i] - 1};

  int current = 0;
  for (int step = 0; step < 3; ++step, current ^= 1) {
    __syncthreads();
    const Cell(*old)[kSide] = field[current];
    const Cell &west = old[y][(x + kSide - 1) % kSide],
               &east = old[y][(x + 1) % kSide];
    const Cell &south = old[(y + n - 1) % n][x], &north = old[(y + 1) % n][x];
    const Cell fw = flux<0>(west), fe = flux<0>(east), fs = flux<1>(south),
               fn = flux<1>(north);
    auto update = [&](double Cell::*q) {
      return 0.25 * (west.*q + east.*q + south.*q + north.*q) -
             0.1 * (fe.*q - fw.*q + fn.*q - fs.*q);
    };
    field[current ^ 1][y][x] = {update(&Cell::h), update(&Cell::hu),
                                update(&Cell::hv)};
  }
  out[i] = field[current][y][x].h;
}

int main() {
  const int n = 29;
  return CHECK_KERNEL(advance, 1, dim3(kSide, kSide), 0, n * kSide,
                      3 * n * kSide, n);
}
