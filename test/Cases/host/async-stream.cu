// Pinned memory and asynchronous copies on a non-blocking stream that the
// function creates.

// RUN: %build %s -o %t
// RUN: %run CUCLAD_SIM_SEED=1 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=2 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=3 %t | FileCheck %s
// CHECK: PASS

#include "check.h"

constexpr int N = 128;

__global__ void softplus(double *out, const double *in, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n)
    out[i] += log(1 + exp(in[i]));
}

double f(const double *x) {
  const size_t bytes = N * sizeof(double);
  cudaStream_t stream;
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);

  double *h_in, *h_out, *d_in, *d_out;
  cudaMallocHost(&h_in, bytes);
  cudaMallocHost(&h_out, bytes);
  cudaMalloc(&d_in, bytes);
  cudaMalloc(&d_out, bytes);
  for (int i = 0; i < N; ++i)
    h_in[i] = x[i] * x[i] - 1;

  cudaMemcpyAsync(d_in, h_in, bytes, cudaMemcpyHostToDevice, stream);
  cudaMemsetAsync(d_out, 0, bytes, stream);
  softplus<<<2, 64, 0, stream>>>(d_out, d_in, N);
  cudaMemcpyAsync(h_out, d_out, bytes, cudaMemcpyDeviceToHost, stream);

  double penalty = 0; // computed while the device is busy
  for (int i = 0; i < N; ++i)
    penalty += 0.1 * h_in[i] * h_in[i];
  cudaStreamSynchronize(stream);

  double loss = 0;
  for (int i = 0; i < N; ++i)
    loss += h_out[i] * h_out[i];

  cudaFree(d_in);
  cudaFree(d_out);
  cudaFreeHost(h_in);
  cudaFreeHost(h_out);
  cudaStreamDestroy(stream);
  return loss + penalty;
}

int main() { return CHECK_HOST(f, N); }
