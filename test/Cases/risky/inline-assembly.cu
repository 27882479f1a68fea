// A value passes through inline PTX.

// RUN: %verify %s

#include "check.h"

__global__ void square(double *out, const double *in, int) {
  double y;
  // expected-error@+2 {{cannot differentiate inline assembly}}
  // expected-note@+1 {{write the operation in C++, or put it in a function}}
  asm("mul.f64 %0, %1, %1;" : "=d"(y) : "d"(in[threadIdx.x]));
  out[threadIdx.x] = y + in[threadIdx.x];
}

// expected-note@+1 {{in kernel 'square', whose gradient is requested here}}
int main() { return CHECK_KERNEL(square, 1, 8, 0, 8, 8, 0); }
