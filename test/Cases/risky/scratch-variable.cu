// The derivative flows through a __device__ array that nobody requested.

// RUN: %verify %s

#include "check.h"

__device__ double scratch[64];

__global__ void staged(double *out, const double *in, int n) {
  // expected-error@+2 {{a derivative flows through 'scratch', which has no adjoint}}
  // expected-note@+1 {{pass that memory as an argument, and request it}}
  scratch[threadIdx.x] = in[threadIdx.x] * in[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = in[threadIdx.x] * scratch[n - 1 - threadIdx.x];
}

// expected-note@+1 {{in kernel 'staged', whose gradient is requested here}}
int main() { return CHECK_KERNEL(staged, 1, 64, 0, 64, 64, 64); }
