// A plane wave, with Thrust's complex exponential.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"
#include <thrust/complex.h>

__global__ void wave(double *out, const double *in, int n) {
  int i = threadIdx.x;
  if (i >= n)
    return;
  thrust::complex<double> amplitude(in[0], in[1]), exponent(-in[2], in[3 + i]);
  thrust::complex<double> field = amplitude * thrust::exp(exponent);
  out[2 * i] = field.real();
  out[2 * i + 1] = field.imag();
}

int main() { return CHECK_KERNEL(wave, 1, 32, 0, 20, 13, 10); }
