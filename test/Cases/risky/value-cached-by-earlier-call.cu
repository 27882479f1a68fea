// The upload is skipped when the parameters are those of the previous call, as optimisers often make it.

// RUN: %verify -Xclang -verify-ignore-unexpected=note %s

#include "check.h"

constexpr int n = 16;
double *parameters, *result, uploaded[n];

__global__ void square(double *out, const double *in) { out[threadIdx.x] = in[threadIdx.x] * in[threadIdx.x]; }

static double total(const double *device) {
  double host[n], sum = 0;
  cudaMemcpy(host, device, sizeof host, cudaMemcpyDeviceToHost);
  for (int i = 0; i < n; ++i)
    sum += host[i] * (i + 1);
  return sum;
}

double loss(const double *x) {
  bool same = true;
  for (int i = 0; i < n; ++i)
    same = same && uploaded[i] == x[i]; // expected-error {{cannot differentiate a cache}}
  if (!same) {
    cudaMemcpy(parameters, x, n * sizeof(double), cudaMemcpyHostToDevice);
    for (int i = 0; i < n; ++i)
      uploaded[i] = x[i];
  }
  square<<<1, n>>>(result, parameters);
  return total(result);
}

int main() {
  cudaMalloc(&parameters, n * sizeof(double));
  cudaMalloc(&result, n * sizeof(double));
  int status = CHECK_HOST(loss, n);
  cudaFree(parameters);
  cudaFree(result);
  return status;
}
