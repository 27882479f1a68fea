// A launcher builds its error message in a stream. Its kernel reads the parameters from constant memory.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"
#include <sstream>
#include <stdexcept>

constexpr int n = 16;
__constant__ double parameters[n];

__global__ void profile(double *out) { out[threadIdx.x] = sin(parameters[threadIdx.x]); }

void launchProfile(double *out) {
  profile<<<1, n>>>(out);
  if (cudaError_t error = cudaGetLastError()) {
    std::stringstream message;
    message << "profile: " << cudaGetErrorString(error);
    throw std::runtime_error(message.str());
  }
}

static double total(const double *device) {
  double host[n], sum = 0;
  cudaMemcpy(host, device, sizeof host, cudaMemcpyDeviceToHost);
  for (int i = 0; i < n; ++i)
    sum += host[i] * (i + 1);
  return sum;
}

double loss(const double *x) {
  double *out;
  cudaMalloc(&out, n * sizeof(double));
  cudaMemcpyToSymbol(parameters, x, sizeof parameters);
  launchProfile(out);
  double result = total(out);
  cudaFree(out);
  return result;
}

int main() { return CHECK_HOST(loss, n); }
