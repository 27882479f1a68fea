// A vector class gives each component two names through anonymous unions of one type,
// as graphics libraries do. It is copied, passed by value, and read under both names.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

struct Vector {
  union {
    double x, red;
  };
  union {
    double y, green;
  };
  union {
    double z, blue;
  };
};

__device__ Vector scaled(Vector v, double factor) {
  v.x *= factor, v.y *= factor, v.z *= factor;
  return v;
}

__global__ void shade(double *out, const double *in, int) {
  const Vector given = reinterpret_cast<const Vector *>(in)[threadIdx.x];
  const Vector unit = scaled(given, rnorm3d(given.x, given.y, given.z));
  out[threadIdx.x] = 0.3 * unit.red + 0.6 * unit.green + 0.1 * unit.blue;
}

int main() { return CHECK_KERNEL(shade, 1, 16, 0, 16, 48, 16); }
