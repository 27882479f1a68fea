// Pullbacks that the defining file generates.

// REQUIRES: cuda
// RUN: %build %s %S/Inputs/library.cu -o %t
// RUN: %run %t | FileCheck %s
// CHECK-COUNT-2: PASS
// What a function prints, its pullback does not.
// CHECK-NEXT: weighing one
// CHECK-NEXT: done

#include "Inputs/library.h"
#include "check.h"

constexpr int N = 16;

double onHost(const double *x) {
  const double constants[] = {1, 2, 3};
  std::vector<double> v(x, x + N);
  Spring spring{x[0], x[1]};
  for (int i = 0; i < 4; ++i) {
    spring = stiffen(spring, v[i]);
    v[i + 1] = spring.energy(weigh(v.data(), constants, 3)) / 9 + weigh(x, v.data(), 5) / 9 + 0.5;
  }
  return v[4];
}

double onDevice(const double *x) {
  double *a, *b, host[N], sum = 0;
  cudaMalloc(&a, sizeof(host));
  cudaMalloc(&b, sizeof(host));
  cudaMemcpy(a, x, sizeof(host), cudaMemcpyHostToDevice);
  cudaMemset(b, 0, sizeof(host));
  for (int round = 0; round < 2; ++round) {
    mix<<<1, N>>>(a, b, x[round], N);
    relax(a, x[2], N, 3);
    mix<<<1, N>>>(b, a, 0.5, N);
  }
  cudaMemcpy(host, b, sizeof(host), cudaMemcpyDeviceToHost);
  cudaFree(a);
  cudaFree(b);
  for (int i = 0; i < N; ++i)
    sum += host[i] * i;
  return sum;
}

double prints(double x) { return weigh(&x, &x, 1); }

#ifdef __CLANG_RDC__
__global__ void inKernel(double *out, const double *in, int) {
  out[threadIdx.x] *= window(in + threadIdx.x, in[0]) * in[threadIdx.x];
}
#endif

int main() {
  CHECK_HOST(onHost, N);
  CHECK_HOST(onDevice, N);
  double d_x = 0;
  clad::gradient(prints).execute(1, &d_x);
  std::puts("done");
#ifdef __CLANG_RDC__
  CHECK_KERNEL(inKernel, 1, N, 0, N, N + 1, 0);
#endif
}
