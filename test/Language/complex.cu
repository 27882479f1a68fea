// The complex numbers of CUDA's libraries, and the standard's in a CUDA file,
// where it has other bodies.

// REQUIRES: cuda
// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK-COUNT-2: PASS

#include "check.h"

#include <complex>
#include <cuComplex.h>
#include <cuda/std/complex>
#include <thrust/complex.h>

__global__ void onDevice(double *out, const double *in, int n) {
  int i = threadIdx.x;
  cuda::std::complex<double> z(in[i], in[i + 1]);
  z = z * z / (z + 1.0) + cuda::std::exp(z) + cuda::std::sqrt(z) + cuda::std::log(z);
  thrust::complex<double> t(in[i], -in[i + 1]);
  t = thrust::sqrt(t) * thrust::log(t) / thrust::cos(t) + thrust::pow(t, 1.5) + thrust::tan(t) + thrust::polar(in[0], in[1]) + thrust::sin(t);
  cuDoubleComplex c = cuCdiv(cuCmul(make_cuDoubleComplex(in[i], 1), make_cuDoubleComplex(2, in[i + 1])), make_cuDoubleComplex(in[0], in[1]));
  out[i] = z.real() + 2 * z.imag() + cuda::std::abs(z) + t.real() + 2 * t.imag() + thrust::abs(t) + cuCabs(c);
}

double onHost(const double *x) {
  std::complex<double> z(x[0], x[1]);
  return std::abs(std::exp(z) / std::sqrt(z) + std::pow(z, 1.5) * std::sin(z) + std::log(z));
}

int main() { return CHECK_KERNEL(onDevice, 1, 4, 0, 4, 5, 4) + CHECK_HOST(onHost, 2); }
