// A warp can leave a recursive function in parts, though ptxas assumes that it
// does not. The kernels themselves may go wrong on a GPU, so the host is the
// oracle.

// REQUIRES: cuda
// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// RUN: %dump %s | FileCheck %s --check-prefix=CODE
// CHECK-COUNT-3: PASS

#include "clad/Differentiator/Differentiator.h"

#include <math.h>
#include <stdio.h>

constexpr int threads = 64;

struct Pair {
  double u, v;
};

// Lanes part both by depth and within each level.
__host__ __device__ Pair descend(Pair a, Pair &b, int depth) {
  if (depth == 0)
    return b;
  b = a;
  const double t = tanh(b.u), angle = 2 * t * a.u;
  a = descend({sin(angle), cos(angle) * (a.v * t + (1 - t * t) * b.v)}, a,
              depth - 1);
  return {a.u * b.u, a.v * b.u + a.u * b.v};
}

__host__ __device__ double weight(double u, int i) {
  Pair b = {0.5, u};
  const Pair found = descend({u, 0.25}, b, i % 4);
  return found.u + found.v + b.v;
}

__host__ __device__ double scaled(double x, int i) {
  return x * weight(i % 7 * 0.3 - 0.9, i);
}

// CODE-LABEL: void inactiveThenBarrier_grad
// CODE: = weight(
// CODE-NEXT: clad::expect_divergence();
__global__ void inactiveThenBarrier(double *out, const double *in) {
  __shared__ double tile[threads];
  const int i = threadIdx.x;
  tile[i] = scaled(in[i], i);
  __syncthreads();
  out[i] = tile[i ^ 1];
}

__global__ void inactiveThenShuffle(double *out, const double *in) {
  const int i = threadIdx.x;
  out[i] = __shfl_xor_sync(~0U, scaled(in[i], i), 1);
}

// CODE-LABEL: void activeThenBarrier_grad
// CODE: descend(descend,
// CODE: clad::expect_divergence();
__global__ void activeThenBarrier(double *out, const double *in) {
  __shared__ double tile[threads];
  const int i = threadIdx.x;
  tile[i] = weight(in[i], i);
  __syncthreads();
  out[i] = tile[i ^ 1];
}

// Each kernel sets out[i ^ 1] to term(in[i], i).
template <class Gradient>
bool agrees(Gradient gradient, double (*term)(double, int)) {
  double *in = nullptr;
  cudaMallocManaged(&in, 4 * threads * sizeof(double));
  double *out = in + threads, *dIn = out + threads, *dOut = dIn + threads;
  for (int i = 0; i < threads; ++i) {
    in[i] = sin(1.0 + i);
    out[i] = dIn[i] = 0;
    dOut[i] = 1 + i % 5;
  }
  gradient.execute_kernel(1, threads, out, in, dOut, dIn);
  bool passed = cudaDeviceSynchronize() == cudaSuccess;
  for (int i = 0; passed && i < threads; ++i) {
    const double step = 1e-6, seed = 1 + (i ^ 1) % 5;
    const double slope =
        (term(in[i] + step, i) - term(in[i] - step, i)) / (2 * step);
    passed = fabs(out[i ^ 1] - term(in[i], i)) < 1e-12 &&
             fabs(dIn[i] - seed * slope) < 1e-7;
  }
  cudaFree(in);
  puts(passed ? "PASS" : "FAIL");
  return passed;
}

int main() {
  bool passed = agrees(clad::gradient(inactiveThenBarrier), scaled);
  passed &= agrees(clad::gradient(inactiveThenShuffle), scaled);
  passed &= agrees(clad::gradient(activeThenBarrier), weight);
  return passed ? 0 : 1;
}
