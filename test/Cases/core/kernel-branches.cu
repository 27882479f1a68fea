// if/else, a ternary and early returns, chosen by the data.

// RUN: %build %s -o %t
// RUN: %run CUCLAD_SIM_SEED=1 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=2 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=3 %t | FileCheck %s
// CHECK: PASS

#include "check.h"

__global__ void robustLoss(double *out, const double *in, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n)
    return;

  double target = in[n + i];
  if (target > 1.4)
    return; // no label: out keeps its old value

  double residual = in[i] - target;
  double loss;
  if (residual > 0.25) {
    loss = 0.25 * (residual - 0.125);
  } else if (residual < -0.25) {
    loss = -0.25 * (residual + 0.125);
  } else {
    loss = 0.5 * residual * residual;
  }
  out[i] = target < 1.0 ? loss / target : loss * target;
}

int main() {
  const int n = 150;
  return CHECK_KERNEL(robustLoss, 3, 64, 0, n, 2 * n, n);
}
