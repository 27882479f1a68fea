// A portability layer: a lambda captures reference-counted views, and a templated launcher copies it into a driver.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

struct View {
  double *data;
  int *uses;
  explicit View(int n) : uses(new int(1)) { cudaMalloc(&data, n * sizeof(double)); }
  __host__ __device__ View(const View &other) : data(other.data), uses(other.uses) {
#ifndef __CUDA_ARCH__
    ++*uses;
#endif
  }
  __host__ __device__ ~View() {
#ifndef __CUDA_ARCH__
    if (--*uses == 0)
      cudaFree(data), delete uses;
#endif
  }
  __host__ __device__ double &operator()(int i) const { return data[i]; }
};

template <class Body>
struct Driver {
  const Body body;
  int n;
  Driver(const Body &b, int n) : body(b), n(n) {}
};

template <class D>
__global__ void entry(const D driver) {
  if (int(threadIdx.x) < driver.n)
    driver.body(threadIdx.x);
}

template <class Body>
void forEach(int n, const Body &body) {
  Driver<Body> driver(body, n);
  entry<<<1, 32>>>(driver);
}

void step(const View &out, const View &in) {
  forEach(4, [=] __host__ __device__(int i) { out(i) = in(i)*sin(in(i)); });
}

double f(const double *x) {
  View a(4), b(4);
  double h[4];
  cudaMemcpy(a.data, x, sizeof h, cudaMemcpyHostToDevice);
  step(b, a);
  cudaMemcpy(h, b.data, sizeof h, cudaMemcpyDeviceToHost);
  return h[0] * h[1] + h[2] - h[3];
}

int main() { return CHECK_HOST(f, 4); }
