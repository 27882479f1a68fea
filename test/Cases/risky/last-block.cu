// Blocks publish partial sums, and whichever finishes last combines them.

// RUN: %verify %s

#include "check.h"

__device__ unsigned finished = 0;

__global__ void total(double *out, const double *in, int n) {
  volatile double *partial = out + 1;
  partial[blockIdx.x] = in[blockIdx.x] * in[blockIdx.x];
  // expected-error@+2 {{cannot differentiate threads that communicate through a memory fence}}
  // expected-note@+1 {{split the kernel in two}}
  __threadfence();
  if (atomicInc(&finished, n - 1) != n - 1)
    return;
  double sum = 0;
  for (int b = 0; b < n; ++b)
    // expected-error@+2 {{cannot differentiate threads that communicate through 'volatile' memory}}
    // expected-note@+1 {{split the kernel in two}}
    sum += partial[b];
  out[0] = sum * sum;
}

// expected-note@+1 2 {{in kernel 'total', whose gradient is requested here}}
int main() { return CHECK_KERNEL(total, 40, 1, 0, 41, 40, 40); }
