// Long sums of 16-bit adjoints, beside memory that cannot have a copy in float.
// Each total is exact in its type, and far beyond where a sum in 16 bits stalls.

// REQUIRES: cuda
// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// RUN: %run CUCLAD_GENERAL_KERNELS=1 %t | FileCheck %s
// CHECK-NOT: FAIL
// CHECK: PASS

#include "check.h"

#include <cuda_bf16.h>

using Bf16 = __nv_bfloat16;

constexpr int kBlocks = 32, kThreads = 64, kTerms = kBlocks * kThreads;

template <class T>
struct Managed {
  T *data = nullptr;
  Managed(int count, T value) {
    cudaMallocManaged(&data, count * sizeof(T));
    std::fill(data, data + count, value);
  }
  Managed(const Managed &) = delete;
  ~Managed() { cudaFree(data); }
};

static bool agrees = true;

template <class T>
void expect(const char *what, const T &got, double want) {
  check::requireNoCudaError();
  if (float(got) == want)
    return;
  std::printf("FAIL %s: %g, not %g\n", what, float(got), want);
  agrees = false;
}

__device__ int globalIndex() { return blockIdx.x * blockDim.x + threadIdx.x; }

/// One pointer is chosen, and two wait in a table.
__global__ void orConstant(float *out, const Bf16 *learnt, const Bf16 *frozen) {
  const Bf16 *chosen = threadIdx.x % 2 ? learnt : frozen, *both[] = {frozen, learnt};
  out[globalIndex()] = float(chosen[1]) + 2 * float(both[blockIdx.x % 2][2]);
}

void checkInactive() {
  const Managed<float> out(kTerms, 0), dOut(kTerms, 1);
  const Managed<Bf16> learnt(4, 1.0F), dLearnt(4, 0.0F), frozen(8, 3.0F);
  clad::gradient(orConstant, "out, learnt")
      .execute_kernel(kBlocks, kThreads, out.data, learnt.data, frozen.data, dOut.data, dLearnt.data);
  expect("chosen", dLearnt.data[1], kTerms / 2.0);
  expect("from a table", dLearnt.data[2], kTerms);
  for (int i = 0; i < 8; ++i)
    expect("frozen", frozen.data[i], 3);
}

/// The constants are in shared memory, and the others pass through a local array.
__global__ void orPadding(float *out, const Bf16 *learnt) {
  __shared__ Bf16 padding[2];
  if (threadIdx.x < 2)
    padding[threadIdx.x] = 5.0F;
  __syncthreads();
  const Bf16 own[] = {learnt[0], learnt[1]};
  for (int k = 0; k < 4 * kTerms && threadIdx.x == 0; ++k)
    out[0] += float((k % 2 ? own : padding)[k / 2 % 2]);
}

float onHost(const Bf16 *learnt, const Bf16 *frozen) {
  const Bf16 own[] = {learnt[0], learnt[1]};
  float sum = 0;
  for (int k = 0; k < 4 * kTerms; ++k)
    sum += float((k % 2 ? own : frozen)[k / 2 % 2]);
  return sum;
}

void checkLocals() {
  const Managed<float> out(1, 0), dOut(1, 1);
  const Managed<Bf16> learnt(2, 1.0F), dLearnt(2, 0.0F), frozen(2, 3.0F);
  clad::gradient(orPadding).execute_kernel(1, 2, out.data, learnt.data, dOut.data, dLearnt.data);
  expect("beside shared constants", dLearnt.data[1], kTerms);
  clad::gradient(onHost, "learnt").execute(learnt.data, frozen.data, dLearnt.data);
  expect("on the host", dLearnt.data[1], 2 * kTerms);
  expect("frozen on the host", frozen.data[1], 3);
}

struct Splat {
  Bf16 color[3];
  float weight;
  double depth;
};

__global__ void blend(float *out, const Splat *splats) {
  const Splat &own = splats[threadIdx.x % 2];
  out[globalIndex()] = own.weight * float(own.color[2]) + float(own.depth) + float(splats->color[1]) * splats->weight;
}

__global__ void fade(Splat *splats) {
  splats[threadIdx.x].weight *= 2;
  splats[threadIdx.x].color[2] *= Bf16(0.5F);
}

void render(float *out, Splat *splats) {
  fade<<<1, 2>>>(splats);
  blend<<<kBlocks, kThreads>>>(out, splats);
}

void checkStructs() {
  const Managed<float> out(kTerms, 0), dOut(kTerms, 1);
  const Managed<Splat> splats(3, {{1.0F, 1.0F, 4.0F}, 2, 1}), first(3, {{0.0F, 0.0F, 0.0F}, 0.25F, 0}),
      second(3, {{0.0F, 0.0F, 0.0F}, 0, 0});
  clad::gradient(blend).execute_kernel(kBlocks, kThreads, out.data, splats.data + 1, dOut.data, first.data + 1);
  expect("color", first.data[2].color[2], kTerms);
  expect("shared color", first.data[1].color[1], 2 * kTerms);
  expect("weight", first.data[2].weight, 2 * kTerms + 0.25);
  expect("shared weight", first.data[1].weight, 3 * kTerms + 0.25);
  expect("depth", first.data[2].depth, kTerms / 2.0);
  expect("before the buffer", first.data[0].weight, 0.25);

  std::fill(dOut.data, dOut.data + kTerms, 1);
  clad::gradient(render).execute(out.data, splats.data + 1, dOut.data, second.data + 1);
  expect("launched color", second.data[2].color[2], kTerms);
  expect("launched shared color", second.data[1].color[1], 4 * kTerms);
  expect("launched weight", second.data[2].weight, 2 * kTerms);
}

__device__ float twice(const Bf16 &x) { return 2 * float(x); }
__device__ float pick(const Bf16 *x) { return float(*x); }

namespace clad::custom_derivatives {
__device__ void twice_pullback(const Bf16 &, float seed, Bf16 *dX) { *dX += Bf16(2 * seed); }
CLAD_THREAD_SAFE __device__ void pick_pullback(const Bf16 *, float seed, Bf16 *dX) { *dX += Bf16(seed); }
} // namespace clad::custom_derivatives

/// One rule gets a reference that all threads share, and one gets a buffer.
__global__ void withRules(Bf16 *out, const Bf16 *gain, const Bf16 *own, int count) {
  for (int i = globalIndex(); i < count; i += gridDim.x * blockDim.x)
    out[i] = twice(*gain) + pick(own + i);
}

void checkRules() {
  const Managed<Bf16> out(kTerms, 0.0F), dOut(kTerms, 1.0F), gain(1, 1.0F), dGain(1, 0.0F), own(kTerms, 1.0F),
      dOwn(kTerms, 0.0F);
  clad::gradient(withRules, "out, gain, own")
      .execute_kernel(kBlocks / 2, kThreads, out.data, gain.data, own.data, kTerms, dOut.data, dGain.data, dOwn.data);
  expect("by reference", dGain.data[0], 2 * kTerms);
  expect("the rule's own", dOwn.data[kTerms - 1], 1);
}

/// Each element of a row is read once. The gain is also the first of them.
__global__ void fromRows(Bf16 *out, const Bf16 *const *rows, const Bf16 *gain) {
  out[globalIndex()] = rows[blockIdx.x][threadIdx.x] * *gain;
}

void checkTable() {
  const Managed<Bf16> out(kTerms, 0.0F), dOut(kTerms, 1.0F), cells(kTerms, 1.0F), dCells(kTerms, 0.0F);
  const Managed<Bf16 *> rows(kBlocks, nullptr), dRows(kBlocks, nullptr);
  for (int row = 0; row < kBlocks; ++row)
    rows.data[row] = cells.data + row * kThreads, dRows.data[row] = dCells.data + row * kThreads;
  dOut.data[0] = 17.0F, dOut.data[1] = 0.0F;
  clad::gradient(fromRows).execute_kernel(kBlocks, kThreads, out.data, rows.data, cells.data, dOut.data, dRows.data,
                                          dCells.data);
  expect("by both names", dCells.data[0], kTerms + 32);
  expect("behind a table", dCells.data[kTerms - 1], 1);
}

int main() {
  checkInactive();
  checkLocals();
  checkStructs();
  checkRules();
  checkTable();
  std::puts(agrees ? "PASS" : "FAIL");
  return !agrees;
}
