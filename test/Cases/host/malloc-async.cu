// Stream-ordered allocation: buffers are freed while the work that uses them is
// still queued.

// RUN: %build %s -o %t
// RUN: %run CUCLAD_SIM_SEED=1 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=2 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=3 %t | FileCheck %s
// CHECK: PASS

#include "check.h"

constexpr int N = 100;

__global__ void geometric_mean(double *out, const double *in, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n)
    out[i] = sqrt(in[i] * in[(i + 1) % n]);
}

double f(const double *x) {
  const size_t bytes = N * sizeof(double);
  cudaStream_t stream;
  cudaStreamCreate(&stream);

  double *d_in, *d_once, *d_twice;
  cudaMallocAsync(&d_in, bytes, stream);
  cudaMemcpyAsync(d_in, x, bytes, cudaMemcpyHostToDevice, stream);

  cudaMallocAsync(&d_once, bytes, stream);
  geometric_mean<<<2, 64, 0, stream>>>(d_once, d_in, N);
  cudaFreeAsync(d_in, stream);

  cudaMallocAsync(&d_twice, bytes, stream);
  geometric_mean<<<2, 64, 0, stream>>>(d_twice, d_once, N);
  cudaFreeAsync(d_once, stream);

  std::vector<double> y(N);
  cudaMemcpyAsync(y.data(), d_twice, bytes, cudaMemcpyDeviceToHost, stream);
  cudaFreeAsync(d_twice, stream);
  cudaStreamSynchronize(stream);
  cudaStreamDestroy(stream);

  double sum = 0;
  for (double value : y)
    sum += value * value * value;
  return sum;
}

int main() { return CHECK_HOST(f, N); }
