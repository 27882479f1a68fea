// Upload, compute and download in chunks, dealt round-robin to an array of
// streams.

// RUN: %build %s -o %t
// RUN: %run CUCLAD_SIM_SEED=1 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=2 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=3 %t | FileCheck %s
// CHECK: PASS

#include "check.h"

#include <cstring>

constexpr int N = 300, CHUNK = 64, STREAMS = 3;

__global__ void saturate(double *data, double halfway, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n)
    data[i] = data[i] * data[i] / (halfway + data[i] * data[i]);
}

double f(const double *x) {
  cudaStream_t streams[STREAMS];
  for (int s = 0; s < STREAMS; ++s)
    cudaStreamCreate(&streams[s]);

  double *h_data, *d_data;
  cudaMallocHost(&h_data, N * sizeof(double));
  cudaMalloc(&d_data, N * sizeof(double));
  memcpy(h_data, x + 1, N * sizeof(double));

  for (int offset = 0, chunk = 0; offset < N; offset += CHUNK, ++chunk) {
    const int count = std::min(CHUNK, N - offset);
    const size_t bytes = count * sizeof(double);
    cudaStream_t stream = streams[chunk % STREAMS];
    cudaMemcpyAsync(&d_data[offset], &h_data[offset], bytes,
                    cudaMemcpyHostToDevice, stream);
    saturate<<<(count + 31) / 32, 32, 0, stream>>>(&d_data[offset], x[0],
                                                   count);
    cudaMemcpyAsync(&h_data[offset], &d_data[offset], bytes,
                    cudaMemcpyDeviceToHost, stream);
  }
  for (int s = 0; s < STREAMS; ++s) {
    cudaStreamSynchronize(streams[s]);
    cudaStreamDestroy(streams[s]);
  }

  double sum = 0;
  for (int i = 1; i < N; ++i)
    sum += h_data[i] * h_data[i - 1];
  cudaFreeHost(h_data);
  cudaFree(d_data);
  return sum;
}

int main() { return CHECK_HOST(f, N + 1); }
