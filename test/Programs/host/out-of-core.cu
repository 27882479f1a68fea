// Filters a signal in chunks through two reused pinned staging slots. Uploads,
// kernels and downloads overlap, on two streams and the per-thread default one.

// RUN: %build -fgpu-default-stream=per-thread %s -o %t
// RUN: %run %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=5 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=1 CUCLAD_MEMORY_BUDGET=1 %t | FileCheck %s
// CHECK: PASS

#include "check.h"

#include <array>
#include <memory>

constexpr int LENGTH = 70, CHUNK = 16, TAPS = 3;

__constant__ double taps[TAPS];

__global__ void filter(double *out, const double *in, int n) {
  extern __shared__ double tile[];
  const int i = threadIdx.x;
  tile[i] = i < n ? in[i] : 0;
  __syncthreads();
  if (i >= n)
    return;
  double sum = 0;
  for (int k = 0; k < TAPS && k <= i; ++k)
    sum += taps[k] * tile[i - k];
  out[i] = log1p(sum * sum);
}

using Pinned = std::unique_ptr<double[], decltype(&cudaFreeHost)>;

Pinned allocatePinned(size_t count) {
  double *p = nullptr;
  cudaMallocHost(&p, count * sizeof(double));
  return {p, cudaFreeHost};
}

struct Slot {
  Pinned staging = allocatePinned(CHUNK);
  double *in = nullptr, *out = nullptr;
  cudaEvent_t uploaded, computed, downloaded;
  int pending = 0;

  Slot() {
    cudaMalloc(&in, CHUNK * sizeof(double));
    cudaMalloc(&out, CHUNK * sizeof(double));
    cudaEventCreate(&uploaded);
    cudaEventCreate(&computed);
    cudaEventCreate(&downloaded);
  }
  ~Slot() {
    cudaEventDestroy(uploaded);
    cudaEventDestroy(computed);
    cudaEventDestroy(downloaded);
    cudaFree(in);
    cudaFree(out);
  }

  void drainInto(std::vector<double> &results) {
    if (!pending)
      return;
    cudaEventSynchronize(downloaded);
    results.insert(results.end(), staging.get(), staging.get() + pending);
    pending = 0;
  }
};

double f(const double *x) {
  cudaMemcpyToSymbolAsync(taps, x, sizeof(double) * TAPS, 0,
                          cudaMemcpyHostToDevice, cudaStreamPerThread);
  const std::vector<double> signal(x + TAPS, x + TAPS + LENGTH);
  cudaStream_t up, down;
  cudaStreamCreateWithFlags(&up, cudaStreamNonBlocking);
  cudaStreamCreateWithFlags(&down, cudaStreamNonBlocking);

  std::array<Slot, 2> slots;
  std::vector<double> results;
  int turn = 0;
  for (int offset = 0; offset < LENGTH; offset += CHUNK, turn = 1 - turn) {
    Slot &slot = slots[turn];
    slot.drainInto(results);
    const int n = std::min(CHUNK, LENGTH - offset);
    const size_t bytes = n * sizeof(double);
    std::copy_n(signal.begin() + offset, n, slot.staging.get());

    cudaMemcpyAsync(slot.in, slot.staging.get(), bytes, cudaMemcpyDefault, up);
    cudaEventRecord(slot.uploaded, up);
    cudaStreamWaitEvent(cudaStreamPerThread, slot.uploaded);
    filter<<<1, CHUNK, CHUNK * sizeof(double)>>>(slot.out, slot.in, n);
    cudaEventRecord(slot.computed);
    cudaStreamWaitEvent(down, slot.computed);
    cudaMemcpyAsync(slot.staging.get(), slot.out, bytes, cudaMemcpyDefault,
                    down);
    cudaEventRecord(slot.downloaded, down);
    slot.pending = n;
  }
  slots[turn].drainInto(results);
  slots[1 - turn].drainInto(results);
  cudaStreamDestroy(up);
  cudaStreamDestroy(down);

  double correlation = 0;
  for (size_t i = 0; i < results.size(); ++i)
    correlation += results[i] * signal[LENGTH - 1 - i];
  return correlation;
}

int main() { return CHECK_HOST(f, TAPS + LENGTH); }
