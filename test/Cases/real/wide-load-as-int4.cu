// Sixteen bytes of reals are moved as an int4, the usual way to force one wide load or store.
// The integers are only carried, and nothing is computed from them.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

struct alignas(16) Quad {
  float lane[4];
};

__device__ Quad fetch(const float *from) {
  const int4 raw = *reinterpret_cast<const int4 *>(from);
  Quad quad;
  memcpy(&quad, &raw, 16);
  return quad;
}

__device__ void put(float *to, Quad quad) {
  int4 raw;
  memcpy(&raw, &quad, 16);
  *reinterpret_cast<int4 *>(to) = raw;
}

__global__ void silu(float *out, const float *in, int) {
  Quad quad = fetch(in + 4 * threadIdx.x);
  for (float &v : quad.lane)
    v /= 1 + expf(-v);
  put(out + 4 * threadIdx.x, quad);
}

int main() { return CHECK_KERNEL(silu, 1, 32, 0, 128, 128, 128); }
