// The strategies for recurrences, tiles, grids and wide kernels, each where it
// applies and beside it where it must not. All run against finite differences.

// REQUIRES: cuda
// RUN: %build -Xclang -plugin-arg-clad -Xclang -fdump-derived-fn -Rpass=clad %s -o %t > %t.on 2> %t.remarks
// RUN: FileCheck %s < %t.on
// RUN: FileCheck %s --check-prefix=REMARK < %t.remarks
// RUN: %run %t | FileCheck %s --check-prefix=RESULT
// RESULT: all agree

// DEFINE: %{off} = -Xclang -plugin-arg-clad -Xclang -fno
// RUN: %dump %{off}-stretches %{off}-lane-groups %{off}-recomputing %{off}-tables -Rpass=clad %s 2>&1 \
// RUN:   | not grep -E 'one checkpoint serves|share its cell|computed again|peers_add'

// REMARK-DAG: one checkpoint serves 8 iterations of this loop
// REMARK-DAG: a sum over the lanes that share its cell of the tile
// REMARK-DAG: what follows from these inputs is computed again

#include "check.h"

// Some pairs lie in the block's copy of the table, one across its end, and some
// beyond it.
// CHECK-LABEL: species_grad_0_1(
// CHECK: clad::peers_add(
// CHECK-LABEL: species_grad_0_1_general(
__global__ void species(double *out, const double *in, const int *startOf, int n) {
  double sum = 0;
  for (int k = 0; k < n; ++k) {
    const double *pair = in + startOf[(threadIdx.x / 2 + k) % 7];
    sum += pair[0] * sin(pair[1] * (1 + threadIdx.x % 4));
  }
  out[threadIdx.x] = sum;
}

void checkSpecies() {
  const double starts[] = {0, 2, 0, 254, 255, 2, 300};
  const check::Values x = check::uniform(302, 0.5, 1.5, 1), seed = check::uniform(40, -1, 1, 2), zeros(302);
  check::DeviceArray<int> startOf(starts, 7);
  check::DeviceArray<double> out(seed.data(), 40), dOut(seed.data(), 40), in(x.data(), 302),
      dIn(zeros.data(), 302);
  clad::gradient(species, "out, in").execute_kernel(1, 40, out.data, in.data, startOf.data, 3, dOut.data, dIn.data);
  const check::Values slopes = dIn.read();
  check::compare<double>(
      [&](const check::Values &at) {
        check::DeviceArray<double> moved(at.data(), 302);
        species<<<1, 40>>>(out.data, moved.data, startOf.data, 3);
        return check::dot(out.read(), seed);
      },
      x, &slopes);
}

// Threads differ in what is left over, and a generator runs backwards.
// CHECK-LABEL: walk_grad_0_1(
// CHECK: _stretch
// CHECK-LABEL: walk_grad_0_1_general(
__global__ void walk(double *out, const double *in, int n) {
  unsigned seed = threadIdx.x;
  double x = in[0], sum = 0;
  for (int t = 3; t < n + int(threadIdx.x); ++t) {
    seed = seed * 1664525U + 1013904223U;
    x = 0.5 * sin(x * in[1 + t % 2]) + seed * 0x1p-32;
    sum += x;
  }
  out[threadIdx.x] = x + sum / (1 + n);
}

// The iterations of a stretch share one tile.
// CHECK-LABEL: queue_grad_0_1(
// CHECK: _stretch
// CHECK-LABEL: queue_grad_0_1_general(
__global__ void queue(double *out, const double *in, int n) {
  __shared__ double row[8];
  double behind = 0, here = in[threadIdx.x];
  for (int z = 0; z < n; ++z) {
    double ahead = in[8 * (z + 1) + threadIdx.x];
    __syncthreads();
    row[threadIdx.x] = here;
    __syncthreads();
    out[8 * z + threadIdx.x] = behind * ahead * row[(threadIdx.x + 1) % 8];
    behind = here;
    here = ahead;
  }
}

// The next iteration would overwrite the array.
// CHECK-LABEL: scratch_grad_0_1(
// CHECK-NOT: _stretch
// CHECK-LABEL: scratch_grad_0_1_general(
__global__ void scratch(double *out, const double *in, int n) {
  double x = in[0];
  for (int t = 0; t < n; ++t) {
    double choices[3] = {x, x * in[1], 0.3};
    x = sin(choices[(t + threadIdx.x) % 3] + choices[t % 2]);
  }
  out[threadIdx.x] = x;
}

// CHECK-LABEL: outer_grad_0_1(
// CHECK: clad::LaneGroups
// CHECK: .add<2>(
// CHECK-LABEL: outer_grad_0_1_general(
__global__ void outer(double *out, const double *in, int n) {
  __shared__ double a[2][64], b[2][64];
  const unsigned thread = threadIdx.y * blockDim.x + threadIdx.x;
  for (unsigned e = thread; e < 128; e += blockDim.x * blockDim.y)
    a[e / 64][e % 64] = in[e % 61], b[e / 64][e % 64] = in[e % 59];
  __syncthreads();
  double sums[4][3] = {};
  for (int k = 0; k < n; ++k)
    for (int i = 0; i < 4; ++i)
      for (int j = 0; j < 3; ++j)
        sums[i][j] += a[k][4 * threadIdx.y + i] * b[k][4 * threadIdx.x + j];
  for (int i = 0; i < 4; ++i)
    for (int j = 0; j < 3; ++j)
      out[12 * thread + 3 * i + j] = sums[i][j];
}

// Each lane has cells of its own, and all threads share the weights.
// CHECK-LABEL: filter_grad_0_1(
// CHECK-NOT: LaneGroups
// CHECK: clad::stencil_add(
// CHECK: clad::block_add_all(
// CHECK-LABEL: filter_grad_0_1_general(
__global__ void filter(double *out, const double *in, int) {
  __shared__ double row[80];
  for (unsigned e = threadIdx.x; e < 80; e += blockDim.x)
    row[e] = in[5 + e];
  __syncthreads();
  const double *own = row + threadIdx.x;
  out[threadIdx.x] = in[0] * own[0] + in[1] * own[1] + in[2] * own[2] + in[3] * own[3] + in[4] * own[4];
}

// Neighbours share some of their cells, whose corners go in one call.
// CHECK-LABEL: march_grad_0_1(
// CHECK: clad::lanes_add<clad::Lanes::Differ>(clad::words<double>(
// CHECK-NOT: lanes_add
// CHECK: clad::words<double>(
// CHECK-LABEL: march_grad_0_1_general(
__global__ void march(double *out, const double *in, int n) {
  double sum = 0;
  for (int t = 0; t < n + int(threadIdx.x % 3); ++t) {
    if (t > 1 && threadIdx.x % 6)
      continue;
    int i = int(0.01 + 0.3 * (threadIdx.x % 16) * t), j = t / 2;
    for (int c = 0; c < 4; ++c) {
      const double *cell = in + 2 * ((j + c / 2) * 24 + i + c % 2);
      sum += (c + sin(1. * threadIdx.x)) * cell[0] * cell[1];
    }
  }
  out[threadIdx.x] = sum;
}

template <int I, int J>
__device__ double edges(const double (&v)[16]) {
  if constexpr (I == 15)
    return 0;
  else if constexpr (J == 16)
    return edges<I + 1, I + 2>(v);
  else
    return (v[I] + v[J]) * (v[I] - 0.5 * v[J]) + edges<I, J + 1>(v);
}

__device__ double element(const double *nodes) {
  const double v[16] = {nodes[0], nodes[1], nodes[2], nodes[3], nodes[4], nodes[5], nodes[6], nodes[7],
                        nodes[8], nodes[9], nodes[10], nodes[11], nodes[12], nodes[13], nodes[14], nodes[15]};
  return sin(0.01 * edges<0, 1>(v));
}

// The square root's slope is infinite in one thread, which then tries again.
// CHECK-LABEL: wide_grad_0_1(
// CHECK: clad::hidden_zero()
// CHECK-LABEL: wide_grad_0_1_general(
__global__ void wide(double *out, const double *in, int) {
  const double *own = in + threadIdx.x;
  out[threadIdx.x] = element(own) + threadIdx.x * sqrt(threadIdx.x * own[0]);
}

// The result overwrites an input, which cannot be read again.
__global__ void wideInPlace(double *out, const double *in, int) {
  double *own = out + 16 * threadIdx.x;
  own[3] = element(own) * in[0];
}

int main() {
  // No whole stretch, a few, and more than there are slots.
  CHECK_KERNEL(walk, 1, 10, 0, 10, 3, 0);
  CHECK_KERNEL(walk, 1, 10, 0, 10, 3, 21);
  CHECK_KERNEL(walk, 1, 10, 0, 10, 3, 3000);
  CHECK_KERNEL(queue, 1, 8, 0, 8 * 19, 8 * 20, 19);
  CHECK_KERNEL(scratch, 1, 3, 0, 3, 2, 20);
  // Rows of a warp, rows that do not divide it, and a part of a warp.
  CHECK_KERNEL(outer, 1, dim3(16, 2), 0, 12 * 32, 61, 2);
  CHECK_KERNEL(outer, 1, dim3(4, 8), 0, 12 * 32, 61, 2);
  CHECK_KERNEL(outer, 1, dim3(5, 8), 0, 12 * 40, 61, 2);
  CHECK_KERNEL(filter, 1, 70, 0, 70, 85, 0);
  CHECK_KERNEL(march, 1, 35, 0, 35, 2 * 4 * 24, 3);
  checkSpecies();
  CHECK_KERNEL(wide, 1, 3, 0, 3, 18, 0);
  CHECK_KERNEL(wideInPlace, 1, 2, 0, 32, 1, 0);
  std::puts("all agree");
}
