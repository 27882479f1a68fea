// Elementwise arithmetic in float, with the f-suffixed math functions.

// RUN: %build %s -o %t
// RUN: %run CUCLAD_SIM_SEED=1 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=2 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=3 %t | FileCheck %s
// CHECK: PASS

#include "check.h"

__global__ void gatedGelu(float *out, const float *in, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) {
    float x = 2.0f * in[i] - 2.0f;
    float gate = in[n + i];
    float gelu =
        0.5f * x * (1.0f + tanhf(0.7978846f * (x + 0.044715f * x * x * x)));
    out[i] = gelu / (1.0f + expf(-gate)) + sqrtf(gate) * logf(gate);
  }
}

int main() {
  const int n = 100;
  return CHECK_KERNEL(gatedGelu, 2, 64, 0, n, 2 * n, n);
}
