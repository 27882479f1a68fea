// Each strategy where it applies, and beside it where it must not. All run
// against finite differences, with every optimisation on and with each off.

// REQUIRES: cuda
// RUN: %dump %s > %t.on
// RUN: FileCheck %s < %t.on
// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s --check-prefix=RESULT
// RUN: %run CUCLAD_GENERAL_KERNELS=1 %t | FileCheck %s --check-prefix=RESULT
// RESULT: all agree

// DEFINE: %{name} =
// DEFINE: %{gone} =
// DEFINE: %{off} = %build -Xclang -plugin-arg-clad -Xclang -fno-%{name} \
// DEFINE:   -Xclang -plugin-arg-clad -Xclang -fdump-derived-fn %s -o %t.%{name} > %t.off \
// DEFINE:   && grep -qE '%{gone}' %t.on && not grep -E '%{gone}' %t.off \
// DEFINE:   && %run %t.%{name} | FileCheck %s --check-prefix=RESULT
// REDEFINE: %{name} = ownership
// REDEFINE: %{gone} = _d_in\[.*\] \+=
// RUN: %{off}
// REDEFINE: %{name} = reductions
// REDEFINE: %{gone} = WarpSums|warp_add|block_add
// RUN: %{off}
// REDEFINE: %{name} = tables
// REDEFINE: %{gone} = table_add
// RUN: %{off}
// REDEFINE: %{name} = runs
// REDEFINE: %{gone} = run_add|stencil_add|_for_d_
// RUN: %{off}
// REDEFINE: %{name} = tiles
// REDEFINE: %{gone} = _all_d_
// RUN: %{off}
// REDEFINE: %{name} = fusion
// REDEFINE: %{gone} = Both sweeps|this trip
// RUN: %{off}
// REDEFINE: %{name} = checkpoints
// REDEFINE: %{gone} = Checkpoints
// RUN: %{off}

#include "check.h"

// Only the launcher can tell that a row fits its stride.
// CHECK-LABEL: rows_grad_0_1(
// CHECK-NOT: atomic
// CHECK: _d_in[y * n + x] +=
// CHECK-LABEL: rows_grad_0_1_general(
__global__ void rows(double *out, const double *in, int n) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y;
  out[y * 64 + x] = sin(in[y * n + x]);
}

// CHECK-LABEL: halves_grad_0_1(
// CHECK-NOT: {{_d_in\[.*\] \+?=}}
// CHECK-LABEL: halves_grad_0_1_general(
__global__ void halves(double *out, const double *in, int) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = sin(in[i / 2]);
}

// A warp to a row. Each word of the row is written once, from registers.
// CHECK-LABEL: warpRows_grad_0_1(
// CHECK: _for_d_in
// CHECK-NOT: atomic
// CHECK-LABEL: warpRows_grad_0_1_general(
__global__ void warpRows(double *out, const double *in, int) {
  int row = (blockIdx.x * blockDim.x + threadIdx.x) / 32, lane = threadIdx.x % 32;
  double sum = 0;
  for (int c = lane; c < 96; c += 32)
    sum += in[row * 96 + c];
  sum += __shfl_xor_sync(~0U, sum, 1);
  for (int c = lane; c < 96; c += 32)
    out[row * 96 + c] = in[row * 96 + c] * sum;
}

// CHECK-LABEL: table_grad_0_1(
// CHECK: clad::table_add<
// CHECK: clad::table_flush<
// CHECK-LABEL: table_grad_0_1_general(
__global__ void table(double *out, const double *in, int n) {
  int warp = threadIdx.x / 32;
  double sum = 0;
  for (int c = threadIdx.x % 32; c < n; c += 32)
    sum += sin(in[c] * (1 + blockIdx.x + warp));
  out[blockIdx.x * blockDim.x + threadIdx.x] = sum;
}

// A block adds to each entry only once, so a copy would save nothing.
// CHECK-LABEL: noTable_grad_0_1(
// CHECK-NOT: table_add
// CHECK-LABEL: noTable_grad_0_1_general(
__global__ void noTable(double *out, const double *in, int) {
  out[blockIdx.x * blockDim.x + threadIdx.x] = sin(in[threadIdx.x] * (1 + blockIdx.x));
}

// CHECK-LABEL: scattered_grad_0_1(
// CHECK: clad::run_add(
// CHECK-LABEL: scattered_grad_0_1_general(
__global__ void scattered(double *out, const double *in, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x, at = i * i % n * 3;
  if (i % 64 == 63 && i > 64)
    return;
  double product = 1;
  for (int c = 0; c < 3; ++c)
    product *= in[at + c];
  out[i] = product;
}

// A thread must add to the words that it zeroes itself.
// CHECK-LABEL: inPlace_grad_0_1(
// CHECK-NOT: run_add
// CHECK-LABEL: inPlace_grad_0_1_general(
__global__ void inPlace(double *out, const double *in, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[2 * i] = sin(out[2 * i] * out[2 * i + 1]) * in[i] + out[2 * (i * i % n) + 1];
}

// CHECK-LABEL: neighbours_grad_0_1(
// CHECK: clad::stencil_add(
// CHECK-LABEL: neighbours_grad_0_1_general(
__global__ void neighbours(double *out, const double *in, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n)
    out[i] = in[i] * in[i + 1] + sin(in[i + 2]) * in[i + 3];
}

// CHECK-LABEL: apart_grad_0_1(
// CHECK-NOT: {{run_add|stencil_add}}
// CHECK-LABEL: apart_grad_0_1_general(
__global__ void apart(double *out, const double *in, int) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = in[i] * in[i + 2];
}

// The tiles are loaded again, so nothing is saved for them.
// CHECK-LABEL: product_grad_0_1(
// CHECK-NOT: _tape
// CHECK: __shared__ double _all_d_sum[
// CHECK-NOT: _tape
// CHECK-LABEL: product_grad_0_1_general(
__global__ void product(double *out, const double *in, int n) {
  __shared__ double a[8][8], b[8][8];
  int tx = threadIdx.x, ty = threadIdx.y;
  int row = blockIdx.y * 8 + ty, column = blockIdx.x * 8 + tx;
  double sum = 0;
  for (int t = 0; t < n; t += 8) {
    a[ty][tx] = in[row * n + t + tx];
    b[ty][tx] = in[(n + t + ty) * n + column];
    __syncthreads();
    for (int k = 0; k < 8; ++k)
      sum += a[ty][k] * sin(b[k][tx] * ty);
    __syncthreads();
  }
  out[row * n + column] = sum;
}

// Not all threads run the loop, so none may do another's part.
// CHECK-LABEL: someRows_grad_0_1(
// CHECK-NOT: _all_d_
// CHECK-LABEL: someRows_grad_0_1_general(
__global__ void someRows(double *out, const double *in, int) {
  __shared__ double a[8][8];
  a[threadIdx.y][threadIdx.x] = in[threadIdx.y * 8 + threadIdx.x];
  __syncthreads();
  double sum = 0;
  if (threadIdx.x % 3)
    for (int k = 0; k < 8; ++k)
      sum += sin(a[threadIdx.y][k] * threadIdx.x);
  out[threadIdx.y * 8 + threadIdx.x] = sum;
}

// CHECK-LABEL: pairs_grad_0_1(
// CHECK: // Both sweeps of this loop at once
// CHECK: clad::WarpSums<double>
// CHECK-LABEL: pairs_grad_0_1_general(
// CHECK-NOT: Both sweeps
__global__ void pairs(double *out, const double *in, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n)
    return;
  double sum = 0;
  for (size_t j = 0; j < size_t(n); ++j)
    sum += in[n + j] * sin(in[i] - in[j]) * in[2 * n + j];
  out[i] = sum;
}

// The adjoint needs the whole sum first, and lanes are not in step.
// CHECK-LABEL: squaredSum_grad_0_1(
// CHECK-NOT: {{Both sweeps|WarpSums}}
// CHECK-LABEL: squaredSum_grad_0_1_general(
__global__ void squaredSum(double *out, const double *in, int n) {
  double sum = 0;
  for (int j = 0; j < n + int(threadIdx.x % 3); ++j)
    sum += sin(in[j]);
  out[threadIdx.x] = sum * sum;
}

// An odd factor can be undone, and an even one cannot.
// CHECK-LABEL: walk_grad_0_1(
// CHECK-NOT: _saved_odd
// CHECK: _saved_even[
// CHECK-NOT: _saved_odd
// CHECK-LABEL: walk_grad_0_1_general(
__global__ void walk(double *out, const double *in, int n) {
  unsigned odd = threadIdx.x, even = threadIdx.x;
  double x = in[threadIdx.x];
  for (int step = 0; step < n; ++step) {
    odd = odd * 1664525U + 1013904223U;
    even = even * 6U + 1U;
    x += 1e-5 * ((odd >> 24) + (even >> 28)) * sin(x);
  }
  out[threadIdx.x] = x;
}

// Each trip is like a thread, so nothing is saved although `out` is updated.
// CHECK-LABEL: gridStride_grad_0_1(
// CHECK-NOT: {{_tape|atomic}}
// CHECK: // Reverse sweep of this trip
// CHECK-NOT: {{_tape|atomic}}
// CHECK-LABEL: gridStride_grad_0_1_general(
__global__ void gridStride(double *out, const double *in, int n) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
    out[i] = sin(out[i] * in[i]) * in[n + i];
}

// CHECK-LABEL: warpStride_grad_0_1(
// CHECK: // Reverse sweep of this trip
// CHECK: _for_d_in
// CHECK-NOT: atomic
// CHECK-LABEL: warpStride_grad_0_1_general(
__global__ void warpStride(double *out, const double *in, int n) {
  int lane = threadIdx.x % 32;
  for (int row = (blockIdx.x * blockDim.x + threadIdx.x) / 32; row < n; row += gridDim.x * blockDim.x / 32) {
    double sum = 0;
    for (int c = lane; c < 64; c += 32)
      sum += in[row * 64 + c];
    sum += __shfl_xor_sync(~0U, sum, 1);
    for (int c = lane; c < 64; c += 32)
      out[row * 64 + c] = in[row * 64 + c] * sum;
  }
}

// Later trips overwrite, or read, what earlier ones stored.
// CHECK-LABEL: lastWins_grad_0_1(
// CHECK-NOT: this trip
// CHECK-LABEL: lastWins_grad_0_1_general(
__global__ void lastWins(double *out, const double *in, int n) {
  for (int i = threadIdx.x; i < n; i += blockDim.x)
    out[threadIdx.x] = sin(in[i]);
}

// CHECK-LABEL: chained_grad_0_1(
// CHECK-NOT: this trip
// CHECK-LABEL: chained_grad_0_1_general(
__global__ void chained(double *out, const double *in, int n) {
  for (int i = threadIdx.x; i < n; i += blockDim.x)
    out[i + blockDim.x] = sin(out[i] * in[i]);
}

int main() {

  CHECK_KERNEL(rows, dim3(2, 3), 32, 0, 192, 192, 64);
  // Rows overlap here, which the launcher must notice.
  CHECK_KERNEL(rows, dim3(2, 3), 32, 0, 192, 192, 63);
  CHECK_KERNEL(halves, 2, 32, 0, 64, 32, 0);
  CHECK_KERNEL(warpRows, 2, 64, 0, 4 * 96, 4 * 96, 0);
  // The table is longer than a block's copy of it.
  CHECK_KERNEL(table, 2, 64, 0, 128, 1100, 1100);
  CHECK_KERNEL(noTable, 2, 32, 0, 64, 32, 0);
  CHECK_KERNEL(scattered, 2, 64, 0, 128, 3 * 17, 17);
  CHECK_KERNEL(inPlace, 2, 32, 0, 128, 64, 64);
  CHECK_KERNEL(neighbours, 2, 64, 0, 120, 123, 120);
  CHECK_KERNEL(apart, 2, 32, 0, 64, 66, 0);
  CHECK_KERNEL(product, dim3(3, 3), dim3(8, 8), 0, 24 * 24, 2 * 24 * 24, 24);
  CHECK_KERNEL(someRows, 1, dim3(8, 8), 0, 64, 64, 0);
  CHECK_KERNEL(pairs, 2, 32, 0, 45, 3 * 45, 45);
  CHECK_KERNEL(squaredSum, 1, 32, 0, 32, 12, 10);
  CHECK_KERNEL(walk, 1, 4, 0, 4, 4, 900);
  CHECK_KERNEL(gridStride, 2, 24, 0, 150, 300, 150);
  CHECK_KERNEL(warpStride, 1, 64, 0, 5 * 64, 5 * 64, 5);
  CHECK_KERNEL(lastWins, 1, 8, 0, 8, 30, 30);
  CHECK_KERNEL(chained, 1, 8, 0, 38, 30, 30);
  std::puts("all agree");
}
