// float4 loads and stores, __ldg, __restrict__ and fast float intrinsics.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

__device__ __forceinline__ float silu(float x) {
  return __fdividef(x, 1.0f + __expf(-x));
}

__global__ void __launch_bounds__(32)
    swiglu(float *__restrict__ out, const float *__restrict__ in, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n / 4)
    return;

  float4 x = reinterpret_cast<const float4 *>(in)[i];
  float4 gate = __ldg(reinterpret_cast<const float4 *>(in + n) + i);
  float scale = rsqrtf(__ldg(&in[2 * n + i]));

  x.x *= silu(gate.x);
  x.y *= silu(gate.y);
  x.z *= silu(gate.z);
  x.w *= silu(gate.w);
  reinterpret_cast<float4 *>(out)[i] =
      make_float4(scale * x.x, scale * x.y, scale * x.z, scale * x.w);
}

int main() {
  const int n = 200;
  return CHECK_KERNEL(swiglu, 2, 32, 0, n, 2 * n + n / 4, n);
}
