// Two long-lived streams, forked and joined by events, read one buffer at the
// same time.

// RUN: %build %s -o %t
// RUN: %run CUCLAD_SIM_SEED=1 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=2 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=3 %t | FileCheck %s
// CHECK: PASS

#include "check.h"

constexpr int N = 256;

cudaStream_t mainStream, sideStream;

__global__ void sine(double *out, const double *in, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n)
    out[i] = sin(in[i]);
}

__global__ void gaussian(double *out, const double *in, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n)
    out[i] = exp(-in[i] * in[i]);
}

__global__ void multiply(double *out, const double *a, const double *b, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n)
    out[i] = a[i] * b[i];
}

double f(const double *x) {
  const size_t bytes = N * sizeof(double);
  double *d_in, *d_carrier, *d_envelope, *d_out;
  cudaMalloc(&d_in, bytes);
  cudaMalloc(&d_carrier, bytes);
  cudaMalloc(&d_envelope, bytes);
  cudaMalloc(&d_out, bytes);
  cudaEvent_t uploaded, sideDone;
  cudaEventCreateWithFlags(&uploaded, cudaEventDisableTiming);
  cudaEventCreateWithFlags(&sideDone, cudaEventDisableTiming);

  cudaMemcpyAsync(d_in, x, bytes, cudaMemcpyHostToDevice, mainStream);
  cudaEventRecord(uploaded, mainStream);
  cudaStreamWaitEvent(sideStream, uploaded, 0);

  sine<<<4, 64, 0, mainStream>>>(d_carrier, d_in, N);
  gaussian<<<4, 64, 0, sideStream>>>(d_envelope, d_in, N);

  cudaEventRecord(sideDone, sideStream);
  cudaStreamWaitEvent(mainStream, sideDone, 0);
  multiply<<<4, 64, 0, mainStream>>>(d_out, d_carrier, d_envelope, N);

  double y[N];
  cudaMemcpyAsync(y, d_out, bytes, cudaMemcpyDeviceToHost, mainStream);
  cudaStreamSynchronize(mainStream);

  cudaEventDestroy(uploaded);
  cudaEventDestroy(sideDone);
  cudaFree(d_in);
  cudaFree(d_carrier);
  cudaFree(d_envelope);
  cudaFree(d_out);

  double sum = 0;
  for (int i = 0; i < N; ++i)
    sum += y[i] * y[i];
  return sum;
}

int main() {
  cudaStreamCreateWithFlags(&mainStream, cudaStreamNonBlocking);
  cudaStreamCreateWithFlags(&sideStream, cudaStreamNonBlocking);
  int status = CHECK_HOST(f, N);
  cudaStreamDestroy(mainStream);
  cudaStreamDestroy(sideStream);
  return status;
}
