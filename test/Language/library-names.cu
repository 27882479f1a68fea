// A system header's functions that have CUDA's names, the user's that have those
// of generated code, and what nvcc declares and Clang does not.

// REQUIRES: cuda
// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK-COUNT-4: PASS

#include "check.h"

#include "Inputs/numerics/device.h"

// NOLINTBEGIN: the odd names are the point.
__global__ void lib(double *out, const double *in, int n) {
  int i = threadIdx.x;
  double t = in[i];
  out[i] = atomicBlend(&t, in[0]) + __reduce_twice(t) + fma(t, in[1]) + max(t, in[1], in[2]) + hsum(__float2half(2), 3) * t;
}

struct P {
  double gain;
  int n;
};
struct In {
  const double *p;
};
__global__ void k(double *out, P p, In in) { out[threadIdx.x] = p.gain * in.p[threadIdx.x] * in.p[0]; }
__global__ void k_pullback(double *, P, In) {}
double k_pullback_plan = 2, k_is_replayable = 1;
int _launch = 1;
namespace k_pullback_general {
double z = 1;
}
__global__ void _invoke(double *v) { v[threadIdx.x] *= v[threadIdx.x]; }
template <class F>
__global__ void each(F f) { f(threadIdx.x); }

double host(const double *x) {
  double pool[4], *slot = malloc(pool, 2);
  cudaMemcpy(slot, x);
  double *a, *b, h[4];
  cudaMalloc(&a, 32);
  cudaMalloc(&b, 32);
  cudaMemcpy(a, x, 32, cudaMemcpyHostToDevice);
  int dim3_ = 4;
  unsigned grid = _launch, block = 4;
  for (int s = 0; s < 2; ++s) {
    dim3 g(grid);
    k<<<g, block>>>(b, P{x[1] * k_pullback_plan, dim3_}, In{a});
    std::swap(a, b);
  }
  _invoke<<<1, 4>>>(a);
  const double c = x[2];
  auto f = [=] __device__(int i) { a[i] *= c; };
  auto g = f;
  each<<<1, 4>>>(g);
  each<<<1, 4>>>([g] __device__(int i) { g(i); });
  cudaMemcpy(h, a, 32, cudaMemcpyDeviceToHost);
  cudaFree(a);
  cudaFree(b);
  return log(h[0] + h[3]) * *slot * k_is_replayable * k_pullback_general::z;
}

struct M {
  __device__ virtual double f(double) const = 0;
};
struct A : M {
  double a;
  __device__ double f(double v) const override { return a * v; }
};
struct B : M {
  __device__ double f(double v) const override { return sin(v); }
};
__global__ void virt(double *out, const double *in, int n) {
  A a;
  a.a = in[0];
  B b;
  const M *all[] = {&a, &b, &a};
  double v = in[threadIdx.x];
  for (int k = 0; k < n; ++k)
    v = all[(k + threadIdx.x) % 3]->f(v);
  out[threadIdx.x] = v;
}

__global__ void hints(float *out, const float *in, int n) {
  float4 v = __ldlu((const float4 *)in + threadIdx.x);
  v.x *= v.w;
  __stcs((float4 *)out + threadIdx.x, v);
  __stcg((float2 *)(out + 16) + threadIdx.x, make_float2(v.x * v.y, v.z));
}

int main() { return CHECK_KERNEL(lib, 1, 4, 0, 4, 4, 4) + CHECK_HOST(host, 4) + CHECK_KERNEL(virt, 1, 4, 0, 4, 4, 5) + CHECK_KERNEL(hints, 1, 4, 0, 24, 16, 4); }
// NOLINTEND
