// Device and host buffers of a different size are allocated and freed in every
// iteration.

// RUN: %build %s -o %t
// RUN: %run CUCLAD_SIM_SEED=1 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=2 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=3 %t | FileCheck %s
// CHECK: PASS

#include "check.h"

constexpr int BATCHES = 4, TOTAL = 100;

__global__ void log_return(double *out, const double *price, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n)
    out[i] = log(price[i + 1] / price[i]);
}

double f(const double *x) {
  const int lengths[BATCHES] = {12, 41, 20, 27};
  double variance = 0;
  int start = 0;
  for (int batch = 0; batch < BATCHES; ++batch) {
    const int n = lengths[batch] - 1;
    double *d_price, *d_return;
    cudaMalloc(&d_price, (n + 1) * sizeof(double));
    cudaMalloc(&d_return, n * sizeof(double));
    cudaMemcpy(d_price, x + start, (n + 1) * sizeof(double),
               cudaMemcpyHostToDevice);
    log_return<<<(n + 31) / 32, 32>>>(d_return, d_price, n);

    double *returns = new double[n];
    cudaMemcpy(returns, d_return, n * sizeof(double), cudaMemcpyDeviceToHost);
    for (int i = 0; i < n; ++i)
      variance += returns[i] * returns[i] / n;
    delete[] returns;

    cudaFree(d_price);
    cudaFree(d_return);
    start += lengths[batch];
  }
  return variance;
}

int main() { return CHECK_HOST(f, TOTAL); }
