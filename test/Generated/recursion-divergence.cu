// A warp can leave a recursive function in parts. The gradient then sums the
// adjoint of `scale` across the warp, which the kernel itself never does.

// REQUIRES: cuda
// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// RUN: %dump %s | FileCheck %s --check-prefix=CODE
// CHECK: PASS
// CHECK: PASS

#include "check.h"

struct Pair {
  double u, v;
};

// Lanes part both by depth and within each level.
__device__ Pair descend(Pair a, Pair &b, int depth) {
  if (depth == 0)
    return b;
  b = a;
  const double t = tanh(b.u), angle = 2 * t * a.u;
  a = descend({sin(angle), cos(angle) * (a.v * t + (1 - t * t) * b.v)}, a,
              depth - 1);
  return {a.u * b.u, a.v * b.u + a.u * b.v};
}

__device__ double weight(double u, int depth) {
  Pair b = {0.5, u};
  const Pair found = descend({u, 0.25}, b, depth);
  return found.u + found.v + b.v;
}

// CODE-LABEL: void constantWeights_grad
// CODE: = weight(
// CODE-NEXT: clad::expect_divergence();
__global__ void constantWeights(double *out, const double *in, int) {
  const int i = threadIdx.x;
  const double scale = in[0];
  out[i] = scale * weight(i % 7 * 0.3 - 0.9, i % 4);
}

// CODE-LABEL: void activeWeights_grad
// CODE: descend(descend,
// CODE: clad::expect_divergence();
__global__ void activeWeights(double *out, const double *in, int n) {
  __shared__ double tile[64];
  const int i = threadIdx.x;
  tile[i] = weight(in[i] - 0.5, i % 4);
  __syncthreads();
  out[i] = tile[(i + 1) % n] * in[i];
}

int main() {
  const int n = 64;
  return CHECK_KERNEL(constantWeights, 1, n, 0, n, 1, n) |
         CHECK_KERNEL(activeWeights, 1, n, 0, n, n, n);
}
