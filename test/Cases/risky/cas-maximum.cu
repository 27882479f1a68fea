// A floating-point maximum built from a compare-and-swap loop on the value's
// bits.

// RUN: %verify %s

#include "check.h"

__device__ void atomic_max(double *slot, double value) {
  auto *bits = reinterpret_cast<unsigned long long *>(slot);
  // expected-error@+2 {{cannot differentiate an access to 'double' as 'unsigned long long'}}
  // expected-note@+1 {{access the values as their own type, or copy them with 'memcpy'}}
  unsigned long long seen = *bits, expected;
  do {
    expected = seen;
    seen = atomicCAS(
        bits, expected,
        // expected-error@+2 {{cannot differentiate through the bits of a number}}
        // expected-note@+1 {{compute with the number itself, or put the bit trick in a function}}
        __double_as_longlong(fmax(value, __longlong_as_double(expected))));
  } while (seen != expected);
}

__global__ void largest(double *out, const double *in, int n) {
  // expected-note@+1 2 {{in 'atomic_max', called here}}
  atomic_max(out + threadIdx.x % 4,
             in[threadIdx.x] * in[n - 1 - threadIdx.x] + 0.01 * threadIdx.x);
}

// expected-note@+1 2 {{in kernel 'largest', whose gradient is requested here}}
int main() { return CHECK_KERNEL(largest, 1, 64, 0, 4, 64, 64); }
