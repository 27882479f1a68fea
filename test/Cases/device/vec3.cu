// A struct with constructors, operators and member functions.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

struct Vec3 {
  double x, y, z;

  __device__ Vec3(double x, double y, double z) : x(x), y(y), z(z) {}
  __device__ explicit Vec3(const double *p) : Vec3(p[0], p[1], p[2]) {}

  __device__ Vec3 operator-(const Vec3 &v) const {
    return {x - v.x, y - v.y, z - v.z};
  }
  __device__ Vec3 &operator*=(double s) {
    x *= s;
    y *= s;
    z *= s;
    return *this;
  }
  __device__ double dot(const Vec3 &v) const {
    return x * v.x + y * v.y + z * v.z;
  }
  __device__ void normalize() { *this *= 1.0 / sqrt(dot(*this)); }
};

__device__ Vec3 operator*(double s, Vec3 v) { return v *= s; }

__device__ Vec3 cross(const Vec3 &a, const Vec3 &b) {
  return Vec3(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z,
              a.x * b.y - a.y * b.x);
}

__global__ void reflectAndTwist(double *out, const double *in, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n)
    return;
  Vec3 ray(in + 6 * i), normal(in + 6 * i + 3);
  normal.normalize();
  ray = ray - 2.0 * ray.dot(normal) * normal;
  Vec3 result = ray - cross(ray, normal);
  out[3 * i] = result.x;
  out[3 * i + 1] = result.y;
  out[3 * i + 2] = result.z;
}

int main() {
  const int n = 50;
  return CHECK_KERNEL(reflectAndTwist, 2, 32, 0, 3 * n, 6 * n, n);
}
