// Half precision and bfloat16, which CUDA's headers write in PTX.

// REQUIRES: cuda
// RUN: %build --no-plugin %s -o %t
// RUN: %run %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=1 %t | FileCheck %s
// RUN: %t | FileCheck %s
// CHECK: PASS

#include "Inputs/expect.h"

// For the atomic that Clang 19 lacks.
#include "clad/Runtime/Atomics.h"

#include <cuda_bf16.h>
#include <cuda_fp16.h>

template <class T, class Pair>
__global__ void arithmetic(float x, T *sum, Pair *sums) {
  T a = x, b = 2 * x, c = -0.25f;
  EXPECT(float(a + b) == 4.5f && float(a - b) == -1.5f && float(a * b) == 4.5f);
  EXPECT(float(a / b) == 0.5f && float(__hfma(a, b, c)) == 4.25f && float(-a) == -1.5f);
  EXPECT(a < b && b >= a && a != b && !(a == b) && !__hisnan(a) && __hisinf(a / T(0.0f)));
  EXPECT(float(__hmax(a, c)) == 1.5f && float(__habs(c)) == 0.25f);
  EXPECT(float(hfloor(a)) == 1 && float(hceil(a)) == 2 && float(hrint(a)) == 2);
  EXPECT(int(b) == 3 && float(T(int(x) + 6)) == 7 && float(T(double(x))) == 1.5f);
  EXPECT(float(__hadd_sat(a, b)) == 1 && float(__hfma_relu(a, c, c)) == 0);
  auto near = [](T got, float want) { return fabsf(float(got) - want) < 0.01f * fabsf(want); };
  EXPECT(near(hexp(a), expf(x)) && near(hlog(a), logf(x)) && near(hsqrt(a), sqrtf(x)));
  EXPECT(near(hsin(a), sinf(x)) && near(hcos(a), cosf(x)));
#if CUDART_VERSION >= 12080
  EXPECT(near(htanh(a), tanhf(x)));
#endif
  EXPECT(near(hrsqrt(a), rsqrtf(x)) && near(hrcp(a), 1 / x) && near(hexp2(a), exp2f(x)));

  Pair p(a, b), q(c, b), r = __hfma2(p, q, p), same = __heq2(p, q);
  EXPECT(float(r.x) == 1.125f && float(r.y) == 12 && float(same.x) == 0 && float(same.y) == 1);
  EXPECT(__hbge2(p, q) && !__hbgt2(p, q) && __hgt2_mask(p, q) == 0xffff);
  EXPECT(near(h2exp(p).y, expf(2 * x)) && float(__lowhigh2highlow(p).x) == 3);
  EXPECT(float(__shfl_xor_sync(0xffffffff, T(int(threadIdx.x)), 1)) == (threadIdx.x ^ 1));
  atomicAdd(sum, a);
  atomicAdd(sums, p);
}

__global__ void rounding(float third) {
  EXPECT(__half_as_ushort(__float2half_rd(third)) == 0x3555);
  EXPECT(__half_as_ushort(__float2half_ru(third)) == 0x3556);
  EXPECT(__half_as_ushort(__float2half_rz(-third)) == 0xb555);
  EXPECT(__bfloat16_as_ushort(__float2bfloat16_rn(third)) == 0x3eab);
  EXPECT(__bfloat16_as_ushort(__float2bfloat16_rz(third)) == 0x3eaa);
  EXPECT(float(__int2half_ru(2049)) == 2050 && float(__int2half_rn(2049)) == 2048);
  EXPECT(__half2int_rd(__float2half(-third)) == -1);
  float2 both = __half22float2(__floats2half2_rn(1, 2));
  EXPECT(both.x == 1 && both.y == 2);
}

template <class T, class Pair>
void run() {
  Buffer<T> sum(1);
  Buffer<Pair> sums(1);
  arithmetic<T, Pair><<<1, 32>>>(1.5f, sum, sums);
  EXPECT(float(sum.read()[0]) == 48 && float(sums.read()[0].y) == 96);
}

int main() {
  run<__half, __half2>();
  run<__nv_bfloat16, __nv_bfloat162>();
  rounding<<<1, 1>>>(1.0f / 3);
  return finish();
}
