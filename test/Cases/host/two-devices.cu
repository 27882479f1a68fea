// One stage per device, joined by a peer copy and a cross-device event; one GPU
// can play both.

// RUN: %build %s -o %t
// RUN: %run CUCLAD_SIM_DEVICES=2 CUCLAD_SIM_SEED=1 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_DEVICES=2 CUCLAD_SIM_SEED=2 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_DEVICES=2 CUCLAD_SIM_SEED=3 %t | FileCheck %s
// CHECK: PASS

#include "check.h"

constexpr int N = 96;

__global__ void stage(double *out, const double *in, double bias, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n)
    out[i] = tanh(in[i] * in[(i + 1) % n] - bias);
}

double f(const double *x) {
  const size_t bytes = N * sizeof(double);
  int count;
  cudaGetDeviceCount(&count);
  const int first = 0, second = 1 % count;

  cudaSetDevice(first);
  cudaStream_t producer;
  cudaEvent_t sent;
  double *d_in, *d_hidden;
  cudaStreamCreate(&producer);
  cudaEventCreateWithFlags(&sent, cudaEventDisableTiming);
  cudaMalloc(&d_in, bytes);
  cudaMalloc(&d_hidden, bytes);

  cudaSetDevice(second);
  cudaStream_t consumer;
  double *d_received, *d_out;
  cudaStreamCreate(&consumer);
  cudaMalloc(&d_received, bytes);
  cudaMalloc(&d_out, bytes);

  cudaSetDevice(first);
  cudaMemcpyAsync(d_in, x + 2, bytes, cudaMemcpyHostToDevice, producer);
  stage<<<3, 32, 0, producer>>>(d_hidden, d_in, x[0], N);
  cudaMemcpyPeerAsync(d_received, second, d_hidden, first, bytes, producer);
  cudaEventRecord(sent, producer);

  cudaSetDevice(second);
  cudaStreamWaitEvent(consumer, sent, 0);
  stage<<<3, 32, 0, consumer>>>(d_out, d_received, x[1], N);
  double y[N];
  cudaMemcpyAsync(y, d_out, bytes, cudaMemcpyDeviceToHost, consumer);
  cudaStreamSynchronize(consumer);
  cudaFree(d_received);
  cudaFree(d_out);
  cudaStreamDestroy(consumer);

  cudaSetDevice(first);
  cudaFree(d_in);
  cudaFree(d_hidden);
  cudaEventDestroy(sent);
  cudaStreamDestroy(producer);

  double sum = 0;
  for (int i = 0; i < N; ++i)
    sum += y[i] * y[i];
  return sum;
}

int main() { return CHECK_HOST(f, N + 2); }
