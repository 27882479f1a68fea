// A Whitted ray tracer: shapes with a common base, hit records filled through
// references, and shading that recurses through tracing.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

struct Vec3 {
  double e[3];
  __device__ Vec3() : e{0, 0, 0} {}
  __device__ Vec3(double x, double y, double z) : e{x, y, z} {}
  __device__ explicit Vec3(const double *p) : Vec3(p[0], p[1], p[2]) {}
  __device__ double operator[](int i) const { return e[i]; }
  __device__ Vec3 operator-() const { return {-e[0], -e[1], -e[2]}; }
  __device__ Vec3 &operator+=(const Vec3 &v) {
    for (int i = 0; i < 3; ++i)
      e[i] += v.e[i];
    return *this;
  }
  friend __device__ Vec3 operator+(Vec3 a, const Vec3 &b) { return a += b; }
  friend __device__ Vec3 operator-(const Vec3 &a, const Vec3 &b) {
    return a + -b;
  }
  friend __device__ Vec3 operator*(double t, const Vec3 &v) {
    return {t * v[0], t * v[1], t * v[2]};
  }
};

__device__ double dot(const Vec3 &a, const Vec3 &b) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}
__device__ Vec3 unit(const Vec3 &v) { return rsqrt(dot(v, v)) * v; }

struct Ray {
  Vec3 origin, direction;
  __device__ Vec3 at(double t) const { return origin + t * direction; }
};

struct Surface {
  Vec3 albedo;
  double mirror;
  __device__ explicit Surface(const double *p)
      : albedo(p), mirror(0.4 * p[3]) {}
};

struct Hit {
  double t;
  Vec3 point, normal;
  const Surface *surface;
};

struct Sphere : Surface {
  Vec3 centre;
  double radius;
  __device__ Sphere(const double *p, const Vec3 &anchor)
      : Surface(p), centre(anchor + 0.2 * Vec3(p + 4)),
        radius(0.8 + 0.2 * p[7]) {}
  __device__ bool hit(const Ray &ray, double limit, Hit &record) const {
    Vec3 oc = ray.origin - centre;
    double b = dot(oc, ray.direction);
    double discriminant = b * b - dot(oc, oc) + radius * radius;
    double t;
    if (discriminant < 0 || (t = -b - sqrt(discriminant)) < 1e-4 || t > limit)
      return false;
    record.t = t;
    record.point = ray.at(t);
    record.normal = (1 / radius) * (record.point - centre);
    record.surface = this;
    return true;
  }
};

struct Scene {
  Sphere spheres[2];
  Vec3 light;
};

__device__ Vec3 trace(const Scene &scene, const Ray &ray, int depth);

__device__ Vec3 shade(const Scene &scene, const Ray &ray, const Hit &hit,
                      int depth) {
  Vec3 colour = fmax(0.1, dot(hit.normal, scene.light)) * hit.surface->albedo;
  if (depth > 0) {
    Vec3 reflected =
        ray.direction - 2 * dot(ray.direction, hit.normal) * hit.normal;
    colour +=
        hit.surface->mirror * trace(scene, {hit.point, reflected}, depth - 1);
  }
  return colour;
}

__device__ Vec3 trace(const Scene &scene, const Ray &ray, int depth) {
  Hit hit;
  bool found = false;
  for (const Sphere &sphere : scene.spheres)
    found |= sphere.hit(ray, found ? hit.t : 1e30, hit);
  return found ? shade(scene, ray, hit, depth)
               : (0.5 + 0.5 * ray.direction[1]) * Vec3(0.5, 0.7, 1);
}

__global__ void render(double *out, const double *in, int n) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= n || y >= n)
    return;
  Scene scene{{Sphere(in, {-1.3, 0, -3}), Sphere(in + 8, {0.9, 0, -3})},
              unit(Vec3(in + 16))};
  Ray ray{Vec3(), unit({(x + 0.5) / n - 0.5, (y + 0.5) / n - 0.5, -0.8})};
  Vec3 colour = trace(scene, ray, 2);
  for (int c = 0; c < 3; ++c)
    out[3 * (y * n + x) + c] = colour[c];
}

int main() {
  const int n = 7;
  cudaDeviceSetLimit(cudaLimitStackSize, 8192);
  return CHECK_KERNEL(render, dim3(2, 2), dim3(4, 4), 0, 3 * n * n, 19, n);
}
