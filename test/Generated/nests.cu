// The strategies for whole nests of loops, each where it applies and beside it
// where it must not. All run against finite differences.

// REQUIRES: cuda
// RUN: %build -Xclang -plugin-arg-clad -Xclang -fdump-derived-fn -Rpass=clad %s -o %t > %t.on 2> %t.remarks
// RUN: FileCheck %s < %t.on
// RUN: FileCheck %s --check-prefix=REMARK < %t.remarks
// RUN: %run %t | FileCheck %s --check-prefix=RESULT
// RUN: %run CUCLAD_GENERAL_KERNELS=1 %t | FileCheck %s --check-prefix=RESULT
// RESULT: all agree

// DEFINE: %{off} = -Xclang -plugin-arg-clad -Xclang -fno
// RUN: %dump %{off}-unrolling %{off}-sums %{off}-rescaling %{off}-late-stores %{off}-lockstep \
// RUN:   %{off}-outer-products -Rpass=clad %s 2>&1 | not grep -E \
// RUN:   'is unrolled|only sums|running maximum|held in reg|stored after|kept in step|matrix product|branch feeds|trips at once|read again'

// REMARK-DAG: this loop is unrolled, so that local arrays stay in registers
// REMARK-DAG: this loop only sums, so its adjoint runs forwards and keeps nothing
// REMARK-DAG: this loop's running maximum, and what it rescales, are differentiated as plain sums
// REMARK-DAG: what this loop updates in place is held in registers until it ends
// REMARK-DAG: a sum over the lanes that have one, which are kept in step
// REMARK-DAG: an atomic on a run of words, for which the lanes are kept in step
// REMARK-DAG: adjoints that only this branch feeds are computed in it
// REMARK-DAG: this loop loads for several trips at once
// REMARK-DAG: these values are read again in the reverse sweep
// REMARK-DAG: this result is stored after the reverse sweep
// REMARK-DAG: part of a small matrix product, which the warp makes together

#include "check.h"

// A triangle, and a loop that may end early.
// CHECK-LABEL: triangle_grad_0_1(
// CHECK-NOT: {{double [a-z_]+\[}}
// CHECK-LABEL: triangle_grad_0_1_general(
__global__ void triangle(double *out, const double *in, int n) {
  double x[6];
  for (int i = 0; i < 6; ++i) {
    x[i] = in[6 * threadIdx.x + i];
    for (int j = 0; j < i; ++j)
      x[i] -= 0.2 * sin(x[j]) * x[i];
  }
  double sum = 0;
  for (int i = 0; i < 6; ++i) {
    if (i == n + int(threadIdx.x))
      break;
    sum += x[i] * x[5 - i];
  }
  out[threadIdx.x] = sum;
}

// One index is not known, so the array stays, and so do the loops.
// CHECK-LABEL: picked_grad_0_1(
// CHECK: double x[20];
// CHECK: #pragma unroll 2
// CHECK: // Reverse sweep
// CHECK: #pragma unroll 2
// CHECK-LABEL: picked_grad_0_1_general(
__global__ void picked(double *out, const double *in, int n) {
  double x[20];
#pragma unroll 2
  for (int i = 0; i < 20; ++i)
    x[i] = sin(in[i] * (1 + threadIdx.x));
  out[threadIdx.x] = x[n + threadIdx.x] * x[0];
}

// The generator cannot run backwards, and the sum itself ends the loop.
// CHECK-LABEL: sampled_grad_0_1(
// CHECK-NOT: {{_saved|Tape}}
// CHECK-LABEL: sampled_grad_0_1_general(
// CHECK-NOT: {{_saved|Tape}}
__global__ void sampled(double *out, const double *in, int n) {
  unsigned state = threadIdx.x + 1;
  double sum = in[0], other = 0;
  for (int t = 0; t < n && sum < 30; ++t) {
    state ^= state << 13, state ^= state >> 17, state ^= state << 5;
    if (state % 3)
      sum = fma(in[state % 7], in[t % 7], sum);
    else
      other -= sin(in[state % 5]);
  }
  out[threadIdx.x] = sum * other;
}

// One sum is read on the way, and the other is doubled.
// CHECK-LABEL: notSums_grad_0_1(
// CHECK-DAG: _saved_read[
// CHECK-DAG: _saved_state[
// CHECK-LABEL: notSums_grad_0_1_general(
__global__ void notSums(double *out, const double *in, int n) {
  unsigned state = threadIdx.x + 1;
  double read = 0, total = 0, doubled = 0;
  for (int t = 0; t < n; ++t) {
    state ^= state << 13, state ^= state >> 17;
    read += 0.1 * in[state % 7];
    total += sin(read);
  }
  for (int t = 0; t < n / 8; ++t) {
    state ^= state << 13, state ^= state >> 17;
    doubled += doubled + 0.1 * in[state % 7];
  }
  out[threadIdx.x] = total + doubled;
}

// CHECK-LABEL: attend_grad_0_1(
// CHECK-NOT: {{_saved_mix|_saved_sum|Tape}}
// CHECK: clad::OuterSums<double, 9>
// CHECK-LABEL: attend_grad_0_1_general(
__global__ void attend(double *out, const double *in, int n) {
  constexpr int D = 9;
  __shared__ double keys[4][D], values[4][D];
  double q[D], mix[D] = {}, top = in[0], sum = in[1];
  for (int d = 0; d < D; ++d)
    q[d] = in[d] * sin(1. + threadIdx.x * d);
  for (int first = 0; first < n; first += 4) {
    __syncthreads();
    for (int e = threadIdx.x; e < 4 * D; e += blockDim.x)
      if (first + e / D < n)
        keys[e / D][e % D] = in[D + first * D + e];
      else
        keys[e / D][e % D] = 0;
    for (int e = threadIdx.x; e < 4 * D; e += blockDim.x)
      values[e / D][e % D] = cos(in[first + e]);
    __syncthreads();
    for (int j = 0; j < 4; ++j) {
      double score = 0;
      for (int d = 0; d < D; ++d)
        score += q[d] * keys[j][d];
      double higher = fmax(top, score), fade = exp(top - higher), weight = exp(score - higher);
      for (int d = 0; d < D; ++d)
        mix[d] = mix[d] * fade + weight * values[j][d];
      sum = sum * fade + weight;
      top = higher;
    }
  }
  // The maximum does not cancel here.
  out[threadIdx.x] = mix[0] * mix[4] + mix[8] * top + sum;
}

// A maximum of maxima, powers of two with a scale, and a sum of sums.
// CHECK-LABEL: byBlocks_grad_0_1(
// CHECK-NOT: {{_saved_top|_saved_sum|Tape}}
// CHECK-LABEL: byBlocks_grad_0_1_general(
__global__ void byBlocks(double *out, const double *in, int n) {
  double top = -INFINITY, sum = 0;
  for (int first = 0; first < n; first += 3) {
    double higher = top, part = 0;
    for (int j = first; j < n && j < first + 3; ++j)
      if (double x = in[j] * cos(1. * threadIdx.x); x > higher)
        higher = x;
    for (int j = first; j < n && j < first + 3; ++j)
      if (j % 4)
        part += exp2((in[j] * cos(1. * threadIdx.x) - higher) * 1.5);
    sum = fma(sum, exp2((top - higher) * 1.5), part);
    top = higher;
  }
  out[threadIdx.x] = sum + top;
}

// These factors do not telescope.
// CHECK-LABEL: fading_grad_0_1(
// CHECK: _saved_sum[
// CHECK-LABEL: fading_grad_0_1_general(
__global__ void fading(double *out, const double *in, int n) {
  double top = 0, sum = 0;
  for (int j = 0; j < n; ++j) {
    double x = in[j] * cos(1. * threadIdx.x), higher = fmax(top, x);
    sum = sum * exp(x - higher) + exp(x - higher);
    top = higher;
  }
  out[threadIdx.x] = sum;
}

// The last trip leaves some cells as the one before wrote them, and reads those.
// CHECK-LABEL: stale_grad_0_1(
// CHECK: clad::DeviceTape
// CHECK-LABEL: stale_grad_0_1_general(
__global__ void stale(double *out, const double *in, int n) {
  __shared__ double tile[8];
  double sum = 0;
  for (int first = 0; first < n; first += 8) {
    if (first + int(threadIdx.x) < n)
      tile[threadIdx.x] = in[first + threadIdx.x];
    __syncthreads();
    for (int j = 0; j < 8; ++j)
      sum += sin(tile[j] * (threadIdx.x + first));
    __syncthreads();
  }
  out[threadIdx.x] = sum;
}

// A recurrence over tiles, whose lanes skip entries and stop apart.
// CHECK-LABEL: blend_grad_0_1(
// CHECK-NOT: Tape
// CHECK: clad::greatest_in_warp(
// CHECK: clad::lanes_add<
// CHECK-LABEL: blend_grad_0_1_general(
__global__ void blend(double *out, const double *in, int n) {
  __shared__ double2 tile[8];
  double light = 1, colour = 0;
  for (int first = 0; first < n; first += 8) {
    __syncthreads();
    for (int e = threadIdx.x; e < 8; e += blockDim.x)
      tile[e] = {in[2 * (first + e)], 0.2 * in[2 * (first + e) + 1]};
    __syncthreads();
    for (int j = 0; j < 8 && j < 3 + int(threadIdx.x % 7); ++j) {
      if ((threadIdx.x + j) % 3 == 0 || j == 2)
        continue;
      colour += light * tile[j].x * in[j];
      light *= 1 - tile[j].y * sin(1. * threadIdx.x);
    }
  }
  out[threadIdx.x] = colour + light;
}

// CHECK-LABEL: ragged_grad_0_1(
// CHECK: clad::any_lane(
// CHECK: clad::lanes_add<
// CHECK-LABEL: ragged_grad_0_1_general(
__global__ void ragged(double *out, const double *in, int n) {
  double sum = 0;
  for (int group = 0; group < int(threadIdx.x % 3); ++group)
    for (int j = 0; j < int(threadIdx.x % 5); ++j) {
      const double *row = j % 2 ? in + 3 * ((threadIdx.x * j + group) % n) : in + 3 * j;
      if (j == 1)
        sum += row[0] * row[1];
      else
        sum += row[0] * sin(row[1] * row[2]);
    }
  out[threadIdx.x] = sum;
}

// All threads share the weights of a layer.
// CHECK-LABEL: layer_grad_0_1(
// CHECK: clad::OuterSums<double, 8>
// CHECK-LABEL: layer_grad_0_1_general(
__global__ void layer(double *out, const double *in, int n) {
  if (int(threadIdx.x) >= n)
    return;
  double x[8], y[9], sum = 0;
  for (int i = 0; i < 8; ++i)
    x[i] = sin(in[72] * (threadIdx.x + i));
  for (int j = 0; j < 9; ++j) {
    y[j] = 0;
    for (int i = 0; i < 8; ++i)
      y[j] -= in[8 * j + i] * x[i];
  }
  for (int j = 0; j < 9; ++j)
    sum += sin(y[j]);
  out[threadIdx.x] = sum;
}

// The words of a row have no factor in common.
// CHECK-LABEL: noProduct_grad_0_1(
// CHECK-NOT: OuterSums
// CHECK: clad::lanes_add<
// CHECK-LABEL: noProduct_grad_0_1_general(
__global__ void noProduct(double *out, const double *in, int n) {
  double x[11] = {}, sum = 0;
  for (int j = 0; j < n; ++j)
    for (int i = 0; i < 11; ++i)
      x[i] += sin(in[11 * j + i] * (threadIdx.x + i) / 8);
  for (int i = 0; i < 11; ++i)
    sum += x[i] * x[i];
  out[threadIdx.x] = sum;
}

// On some trips the loop reads the word that it updates.
// CHECK-LABEL: feedback_grad_0_1(
// CHECK-NOT: Tape
// CHECK-LABEL: feedback_grad_0_1_general(
// CHECK-NOT: Tape
__global__ void feedback(double *out, const double *in, int n) {
  double *own = out + 3 * threadIdx.x;
  for (int t = 0; t < n * int(threadIdx.x); ++t) {
    own[0] += 0.1 * sin(own[t % 3]) * in[t % 2];
    own[1] *= 0.9 + 0.1 * cos(own[0]);
  }
}

// Neighbours read each other's word between the barriers.
// CHECK-LABEL: exchanged_grad_0_1(
// CHECK: clad::DeviceTape
// CHECK-LABEL: exchanged_grad_0_1_general(
__global__ void exchanged(double *out, const double *in, int n) {
  for (int t = 0; t < n; ++t) {
    double next = out[(threadIdx.x + 1) % blockDim.x];
    __syncthreads();
    out[threadIdx.x] += 0.1 * sin(next) * in[0];
    __syncthreads();
  }
}

// The store overwrites what the neighbour's loop has read.
// CHECK-LABEL: inPlace_grad_0_1(
// CHECK-NOT: Tape
// CHECK-LABEL: inPlace_grad_0_1_general(
__global__ void inPlace(double *out, const double *in, int n) {
  double sum = 0;
  for (int j = 0; j < n; ++j)
    sum += sin(out[j] * in[threadIdx.x]);
  __syncthreads();
  if (threadIdx.x % 4)
    out[threadIdx.x] = sum;
}

// What is read again cannot wait.
// CHECK-LABEL: readBack_grad_0_1(
// CHECK: clad::DeviceTape
// CHECK-LABEL: readBack_grad_0_1_general(
__global__ void readBack(double *out, const double *in, int n) {
  double sum = 0;
  for (int j = 0; j < n; ++j)
    sum += sin(out[j] * in[threadIdx.x]);
  __syncthreads();
  out[threadIdx.x] = sum;
  __syncthreads();
  out[n + threadIdx.x] = sin(out[(threadIdx.x + 1) % n]);
}

// The adjoint of the test is zero unless it holds. Four trips share their wait.
// CHECK-LABEL: cutoff_grad_0_1(
// CHECK: #pragma unroll 1
// CHECK-LABEL: cutoff_grad_0_1_general(
__global__ void cutoff(double *out, const double *in, int n) {
  double sum = 0;
  for (int j = threadIdx.x; j < n; j += blockDim.x)
    if (double gap = sin(7 * in[j]); gap > 0)
      sum += gap * gap * (j % 3);
  out[threadIdx.x] = sin(sum);
}

// Each trip reads what the one before stored, so no load can go early.
// CHECK-LABEL: handedOn_grad_0_1(
// CHECK-NOT: #pragma unroll 1
// CHECK-LABEL: handedOn_grad_0_1_general(
__global__ void handedOn(double *out, const double *in, int n) {
  for (int j = threadIdx.x; j < n; j += blockDim.x)
    out[j + blockDim.x] = out[j] + in[0];
}

// Two threads store to one word, a barrier apart.
__global__ void overruled(double *out, const double *in, int n) {
  double sum = 0;
  for (int j = 0; j < n; ++j)
    sum += sin(out[j] * in[threadIdx.x]);
  __syncthreads();
  out[threadIdx.x] = sum;
  __syncthreads();
  if (threadIdx.x % 2)
    out[threadIdx.x - 1] = sum * sum;
}

// A masked entry is infinite, and its adjoint of zero must stay zero in the
// sums of products.
// CHECK-LABEL: masked_grad_0_1(
// CHECK: clad::OuterSums<double, 8>
// CHECK-LABEL: masked_grad_0_1_general(
__global__ void masked(double *out, const double *in, int n) {
  __shared__ double rows[20][8];
  for (int e = threadIdx.x; e < 20 * 8; e += blockDim.x)
    rows[e / 8][e % 8] = e == 17 ? -INFINITY : in[e % 11];
  __syncthreads();
  double own[8], sum = 0;
  for (int d = 0; d < 8; ++d)
    own[d] = 0.01 * in[d] * (1 + threadIdx.x % 5);
  for (int j = 0; j < n; ++j) {
    double score = 0;
    for (int d = 0; d < 8; ++d)
      score += own[d] * rows[j][d];
    sum += exp(score);
  }
  out[threadIdx.x] = log(sum);
}

// There are more weights than registers.
// CHECK-LABEL: wideLayer_grad_0_1(
// CHECK: clad::hidden_zero()
// CHECK-LABEL: wideLayer_grad_0_1_general(
__global__ void wideLayer(double *out, const double *in, int) {
  double x[12], y[12] = {}, sum = 0;
  for (int i = 0; i < 12; ++i)
    x[i] = sin(in[144] * (threadIdx.x + i));
  for (int j = 0; j < 12; ++j)
    for (int i = 0; i < 12; ++i)
      y[j] += in[12 * j + i] * x[i];
  for (int j = 0; j < 12; ++j)
    sum += sin(y[j]);
  out[threadIdx.x] = sum;
}

// A warp to a row, numbered by block and warp.
// CHECK-LABEL: warpOfBlock_grad_0_1(
// CHECK-NOT: atomic
// CHECK-LABEL: warpOfBlock_grad_0_1_general(
__global__ void warpOfBlock(double *out, const double *in, int) {
  int row = blockIdx.x * (blockDim.x / 32) + threadIdx.x / 32;
  for (int c = threadIdx.x % 32; c < 64; c += 32)
    out[row * 64 + c] = sin(in[row * 64 + c]);
}

// Several loops add to each word, with atomics that spare them their loads.
__global__ void longRows(double *out, const double *in, int n) {
  int row = blockIdx.x * (blockDim.x / 32) + threadIdx.x / 32;
  double sum = 0;
  for (int c = threadIdx.x % 32; c < n; c += 32)
    sum += in[row * n + c];
  sum += __shfl_xor_sync(~0U, sum, 1);
  for (int c = threadIdx.x % 32; c < n; c += 32)
    out[row * n + c] = sin(in[row * n + c] * sum / n);
}

// A stencil's rows are no planes.
// CHECK-LABEL: rowsApart_grad_0_1(
// CHECK: clad::atomic_add(_d_in
// CHECK-LABEL: rowsApart_grad_0_1_general(
__global__ void rowsApart(double *out, const double *in, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = in[i] * in[i + n];
}

__global__ void planesOverlap(double *out, const double *in, int n) {
  int i = 2 * (blockIdx.x * blockDim.x + threadIdx.x);
  out[i] = in[i] * in[i + 2 * n];
  out[i + n] = sin(in[i]);
}

__global__ void greatest(double *out, const double *in, int n) {
  double top = in[0];
  for (int j = 1; j < n; ++j)
    top = fmax(top, in[j]);
  *out = top;
}

// Finite differences cannot tell how ties are shared: each halves the earlier.
void checkTies(const check::Values &x, const check::Values &shares) {
  const check::Values zeros(x.size()), one = {1};
  check::DeviceArray<double> out(one.data(), 1), dOut(one.data(), 1), in(x.data(), x.size()),
      dIn(zeros.data(), x.size());
  clad::gradient(greatest, "out, in")
      .execute_kernel(1, 1, out.data, in.data, int(x.size()), dOut.data, dIn.data);
  if (dIn.read() != shares)
    check::fail("ties are shared wrongly");
}

__device__ void gather(double *result, const double *table, int n) {
  result[0] = result[1] = 0.5;
  for (int j = 0; j < n; ++j) {
    const double *pair = table + 2 * (j * (threadIdx.x + 1) % 3);
    result[0] += 0.1 * sin(pair[0] * pair[1]);
    result[1] -= 0.1 * pair[1] * pair[1];
  }
}

// Gives the slope of the results' sum, or else that sum. The results are local,
// or else lie in the table.
__global__ void request(double *table, double *dTable, double *sum, bool isLocal) {
  double own[2], dOwn[2] = {1, 1};
  double *result = isLocal ? own : table + 2;
  const int n = isLocal ? 600 + threadIdx.x : 10;
  if (dTable)
    clad::gradient(gather, "result, table").execute(result, table, n, isLocal ? dOwn : dTable + 2, dTable);
  else
    gather(result, table, n);
  atomicAdd(sum, result[0] + result[1]);
}

void checkRequest(bool isLocal) {
  auto run = [&](const check::Values &at, double *dTable) {
    const double zero = 0;
    check::DeviceArray<double> table(at.data(), 6), sum(&zero, 1);
    request<<<1, isLocal ? 32 : 1>>>(table.data, dTable, sum.data, isLocal);
    return sum.read()[0];
  };
  const check::Values x = check::uniform(6, 0.5, 1.5, 1), seed = {0, 0, 1. * !isLocal, 1. * !isLocal, 0, 0};
  check::DeviceArray<double> dTable(seed.data(), 6);
  run(x, dTable.data);
  const check::Values slopes = dTable.read();
  check::compare<double>([&](const check::Values &at) { return run(at, nullptr); }, x, &slopes);
}

int main() {
  CHECK_KERNEL(triangle, 1, 5, 0, 5, 30, 3);
  CHECK_KERNEL(picked, 1, 4, 0, 4, 20, 3);
  CHECK_KERNEL(sampled, 1, 4, 0, 4, 7, 60);
  CHECK_KERNEL(notSums, 1, 4, 0, 4, 7, 40);
  // A whole warp, and a part of one.
  CHECK_KERNEL(attend, 1, 35, 0, 35, 9 * 8, 7);
  CHECK_KERNEL(byBlocks, 1, 4, 0, 4, 11, 11);
  CHECK_KERNEL(fading, 1, 4, 0, 4, 9, 9);
  CHECK_KERNEL(stale, 1, 8, 0, 8, 19, 19);
  CHECK_KERNEL(blend, 1, 35, 0, 35, 48, 24);
  CHECK_KERNEL(ragged, 1, 35, 0, 35, 21, 7);
  CHECK_KERNEL(layer, 1, 64, 0, 40, 73, 40);
  CHECK_KERNEL(noProduct, 1, 35, 0, 35, 33, 3);
  CHECK_KERNEL(feedback, 1, 3, 0, 9, 2, 20);
  CHECK_KERNEL(exchanged, 1, 4, 0, 4, 1, 5);
  CHECK_KERNEL(inPlace, 1, 35, 0, 35, 35, 35);
  CHECK_KERNEL(readBack, 1, 6, 0, 12, 6, 6);
  CHECK_KERNEL(cutoff, 1, 3, 0, 3, 29, 29);
  CHECK_KERNEL(handedOn, 1, 2, 0, 22, 20, 20);
  CHECK_KERNEL(overruled, 1, 6, 0, 6, 6, 6);
  CHECK_KERNEL(masked, 1, 32, 0, 32, 11, 20);
  CHECK_KERNEL(wideLayer, 1, 32, 0, 32, 145, 0);
  CHECK_KERNEL(warpOfBlock, 2, 64, 0, 256, 256, 0);
  CHECK_KERNEL(longRows, 1, 64, 0, 2 * 170, 2 * 170, 170);
  CHECK_KERNEL(rowsApart, 2, 16, 0, 32, 40, 8);
  // The launcher must notice that these planes lie in each other.
  CHECK_KERNEL(planesOverlap, 2, 8, 0, 36, 38, 3);
  checkTies({1, 3, 2, 3, 3}, {0, 0.25, 0, 0.25, 0.5});
  checkTies({3, 3, 1, 3}, {0.25, 0.25, 0, 0.5});
  checkTies({2, 2, 3, 1}, {0, 0, 1, 0});
  checkRequest(true);
  checkRequest(false);
  std::puts("all agree");
}
