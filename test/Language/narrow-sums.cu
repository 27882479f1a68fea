// Long sums of 16-bit adjoints, wherever they are kept. Each total is exact in
// its type, and far beyond where a sum in 16 bits stalls.

// REQUIRES: cuda
// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// RUN: %run CUCLAD_GENERAL_KERNELS=1 %t | FileCheck %s
// CHECK-NOT: FAIL
// CHECK: PASS

// RUN: %dump %s | FileCheck %s --check-prefix=TEXT
// TEXT-LABEL: void viaTable_grad
// TEXT: clad::table_add

// These cards have no atomics for bfloat16.
// RUN: %cuclad -I%root/test/Inputs --cuda-gpu-arch=sm_75 --cuda-device-only -c %s -o %t.o

#include "check.h"

#include <cuda_bf16.h>
#include <cuda_fp16.h>

using Bf16 = __nv_bfloat16;

constexpr int kTerms = 1024;

template <class T>
struct Managed {
  T *data = nullptr;
  Managed(int count, float value) {
    cudaMallocManaged(&data, count * sizeof(T));
    std::fill(data, data + count, T(value));
  }
  Managed(const Managed &) = delete;
  ~Managed() { cudaFree(data); }
};

static bool agrees = true;

void expect(const char *what, const Bf16 &got, float want) {
  check::requireNoCudaError();
  if (float(got) == want)
    return;
  std::printf("FAIL %s: %g, not %g\n", what, float(got), want);
  agrees = false;
}

/// Two buffers take turns, and each thread reads all of one.
__global__ void viaShared(float *out, const Bf16 *in) {
  __shared__ Bf16 first[2], second[2];
  if (threadIdx.x < 2)
    first[threadIdx.x] = second[threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  const Bf16 *now = first, *next = second;
  float sum = 0;
  for (int k = 0; k < kTerms / 64; ++k) {
    sum += float(now[threadIdx.x % 2]) + float(now[1 - threadIdx.x % 2]);
    const Bf16 *old = now;
    now = next, next = old;
  }
  out[threadIdx.x] = sum;
}

struct Entry {
  float scale;
  __nv_bfloat162 pair;
};

__global__ void viaDynamicShared(float *out, const Bf16 *in) {
  extern __shared__ __align__(8) char bytes[];
  auto *entry = reinterpret_cast<Entry *>(bytes + 8);
  if (threadIdx.x == 0)
    entry->pair = *reinterpret_cast<const __nv_bfloat162 *>(in), entry->scale = float(in[0]) + float(in[1]);
  __syncthreads();
  float sum = 0;
  for (int k = 0; k < kTerms / 128; ++k)
    sum += __low2float(entry->pair) + __high2float(entry->pair) + entry->scale;
  out[threadIdx.x] = sum;
}

__global__ void viaLocal(float *out, const Bf16 *in) {
  const Bf16 own[] = {in[0], in[1]};
  float sum = 0;
  for (int k = 0; k < 2 * kTerms && threadIdx.x == 0; ++k)
    sum += float(own[k % 2]);
  out[threadIdx.x] = sum;
}

template <class Gradient>
void checkPair(const char *what, const Gradient &gradient) {
  const Managed<float> out(64, 0), dOut(64, 1);
  const Managed<Bf16> in(2, 1), dIn(2, 8);
  gradient.execute_kernel(1, 64, 32, cudaStream_t{}, out.data, in.data, dOut.data, dIn.data);
  expect(what, dIn.data[0], kTerms + 8);
  expect(what, dIn.data[1], kTerms + 8);
}

__global__ void scaled(Bf16 *y, const Bf16 *gain, Bf16 shift) { y[blockIdx.x] = y[blockIdx.x] * *gain + shift; }

/// The adjoints share an allocation with the primals, and with a NaN's payload.
void checkArena() {
  const Managed<Bf16> arena(2 * kTerms + 4, 1);
  Bf16 *y = arena.data, *dY = y + kTerms, *rest = dY + kTerms;
  const unsigned short payload = 0x7fc5;
  rest[1] = rest[2] = 0.0F, rest[3] = __ushort_as_bfloat16(payload);
  clad::gradient(scaled).execute_kernel(kTerms, 1, y, rest, Bf16(1.0F), dY, rest + 1, rest + 2);
  expect("value", y[7], 2);
  expect("overwritten input", dY[7], 1);
  expect("gain", rest[1], kTerms);
  expect("shift", rest[2], kTerms);
  agrees &= __bfloat16_as_ushort(rest[3]) == payload;
}

__global__ void addTo(float *total, const Bf16 *weights, Bf16 shift) {
  total[threadIdx.x] += float(weights[threadIdx.x]) + float(shift);
}

/// Each launch adds one term. The scratch buffer holds two things in turn.
void steps(float *total, const Bf16 *weights, const Bf16 *others, Bf16 shift) {
  Bf16 *scratch = nullptr;
  cudaMalloc(&scratch, 2 * sizeof(Bf16));
  cudaMemcpy(scratch, others, 2 * sizeof(Bf16), cudaMemcpyDeviceToDevice);
  addTo<<<1, 2>>>(total, scratch, shift);
  cudaMemcpy(scratch, weights, 2 * sizeof(Bf16), cudaMemcpyDeviceToDevice);
  for (int step = 0; step < 301; ++step)
    addTo<<<1, 2>>>(total, scratch, shift);
  for (int step = 0; step < 298; ++step)
    addTo<<<1, 2>>>(total, weights, shift);
  cudaFree(scratch);
}

void checkLaunches() {
  const Managed<float> total(2, 0), dTotal(2, 1);
  const Managed<Bf16> weights(2, 1), dWeights(2, 0), others(2, 1), dOthers(2, 0);
  Bf16 dShift = 0.0F;
  clad::gradient(steps).execute(total.data, weights.data, others.data, Bf16(1.0F), dTotal.data, dWeights.data,
                                dOthers.data, &dShift);
  expect("across launches", dWeights.data[1], Bf16(599.0F));
  expect("earlier contents", dOthers.data[1], 1);
  expect("by value", dShift, 1200);
}

float onHost(const Bf16 *weights) {
  float sum = 0;
  for (int k = 0; k < 100 * kTerms; ++k)
    sum += float(weights[k % 100]);
  return sum;
}

void checkHost() {
  std::vector<Bf16> weights(100, Bf16(1.0F)), dWeights(100, Bf16(8.0F));
  clad::gradient(onHost).execute(weights.data(), dWeights.data());
  for (const Bf16 &each : dWeights)
    expect("on the host", each, kTerms + 8);
}

/// All blocks read one row, which each sums in shared memory first.
__global__ void viaTable(float *out, const Bf16 *in) {
  out[blockIdx.x * 64 + threadIdx.x] = float(in[threadIdx.x % 2]);
}

void checkTable() {
  const Managed<float> out(2 * kTerms, 0), dOut(2 * kTerms, 1);
  const Managed<Bf16> in(2, 1), dIn(2, 0);
  clad::gradient(viaTable).execute_kernel(kTerms / 32, 64, out.data, in.data, dOut.data, dIn.data);
  expect("table", dIn.data[1], kTerms);
}

/// One bias on the device, and one on the host, go to every second row.
void broadcast(Bf16 *rows, const Bf16 *onDevice, const Bf16 *onHost) {
  for (int row = 0; row < 300; ++row, rows += 4) {
    cudaMemcpy(rows, onDevice, 2 * sizeof(Bf16), cudaMemcpyDeviceToDevice);
    cudaMemcpy(rows + 2, onHost, 2 * sizeof(Bf16), cudaMemcpyHostToDevice);
  }
}

void checkCopies() {
  const check::Values ones(1200, 1), zeros(4, 0);
  const check::DeviceArray<Bf16> rows(ones.data(), 1200), dRows(ones.data(), 1200), bias(ones.data(), 4),
      dBias(zeros.data(), 4);
  Bf16 other[] = {1.0F, 1.0F}, dOther[] = {0.0F, 0.0F};
  clad::gradient(broadcast).execute(rows.data, bias.data + 2, other, dRows.data, dBias.data + 2, dOther);
  expect("copies on the device", dBias.read()[3], 300);
  expect("uploads", dOther[1], 300);
}

int main() {
  checkCopies();
  checkHost();
  checkTable();
  checkPair("shared", clad::gradient(viaShared));
  checkPair("dynamic shared", clad::gradient(viaDynamicShared));
  checkPair("local", clad::gradient(viaLocal));
  checkArena();
  checkLaunches();
  std::puts(agrees ? "PASS" : "FAIL");
  return !agrees;
}
