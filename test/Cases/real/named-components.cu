// A vector whose components each have several names, as in GLM, is copied and returned by value.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

struct Vec3 {
  union {
    double x, r;
  };
  union {
    double y, g;
  };
  union {
    double z, b;
  };
  Vec3() = default;
  __device__ Vec3(double x, double y, double z) : x(x), y(y), z(z) {}
};

__device__ Vec3 cross(const Vec3 &p, const Vec3 &q) {
  return Vec3(p.y * q.z - p.z * q.y, p.z * q.x - p.x * q.z, p.x * q.y - p.y * q.x);
}

__global__ void turn(double *out, const double *in, int n) {
  int i = threadIdx.x;
  if (i >= n)
    return;
  Vec3 axis(in[0], in[1], in[2]), v(in[3 + 3 * i], in[4 + 3 * i], in[5 + 3 * i]);
  for (int step = 0; step < 2; ++step)
    v = cross(axis, v);
  Vec3 colour = v;
  out[i] = colour.r + colour.g * colour.b;
}

int main() { return CHECK_KERNEL(turn, 1, 32, 0, 10, 33, 10); }
