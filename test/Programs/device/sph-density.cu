// Smoothed-particle density and pressure in float: float4 particles through a
// cast, passed round the warp with indexed shuffles and skipped by votes.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

constexpr unsigned kFull = 0xffffffffu;

inline __host__ __device__ float3 operator-(float3 a, float3 b) {
  return make_float3(a.x - b.x, a.y - b.y, a.z - b.z);
}
inline __host__ __device__ void operator+=(float3 &a, float3 b) {
  a.x += b.x;
  a.y += b.y;
  a.z += b.z;
}
inline __host__ __device__ float3 operator*(float s, float3 a) {
  return {s * a.x, s * a.y, s * a.z};
}
inline __host__ __device__ float3 xyz(const float4 &p) {
  return {p.x, p.y, p.z};
}

__device__ float4 broadcast(float4 p, int lane) {
  float *word = &p.x;
#pragma unroll
  for (int c = 0; c < 4; ++c)
    word[c] = __shfl_sync(kFull, word[c], lane);
  return p;
}

__global__ void density(float *out, const float *in, int n) {
  const float4 *particles = (const float4 *)in;
  int i = blockIdx.x * blockDim.x + threadIdx.x, lane = threadIdx.x % warpSize;
  if (__all_sync(kFull, i >= n))
    return;
  const float4 self = particles[min(i, n - 1)];
  const float h2 = 0.5f;
  float rho = 0;
  float3 normal{};
  for (int base = 0; base < n; base += warpSize) {
    float4 mine =
        base + lane < n ? particles[base + lane] : make_float4(0, 0, 0, 0);
    for (unsigned todo = __ballot_sync(kFull, base + lane < n); todo;
         todo &= todo - 1) {
      auto [x, y, z, mass] = broadcast(mine, __ffs(todo) - 1);
      float3 r = xyz(self) - make_float3(x, y, z);
      float gap = h2 - fmaf(r.x, r.x, fmaf(r.y, r.y, r.z * r.z));
      if (!__any_sync(kFull, gap > 0))
        continue;
      gap = fmaxf(gap, 0.0f);
      rho += mass * gap * gap * gap;
      normal += mass * gap * gap * gap * r;
    }
  }
  if (i < n)
    ((float4 *)out)[i] = {normal.x, normal.y, normal.z, __powf(rho, 1.4f)};
}

int main() {
  const int n = 37;
  return CHECK_KERNEL(density, 1, 96, 0, 4 * n, 4 * n, n);
}
