// Reals that are only moved as another type keep their derivatives.
//
// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK-COUNT-10: PASS

#include "check.h"

#include <cstdint>
#include <cstring>
#include <cuda_bf16.h>

template <class T>
struct alignas(16) Pack {
  static constexpr int size = 16 / sizeof(T);
  T payload[size];

  Pack() = default;
  __device__ explicit Pack(int4 bits) { memcpy(&payload, &bits, sizeof bits); }
  __device__ int4 bits() const {
    int4 all;
    memcpy(&all, &payload, sizeof all);
    return all;
  }
};

template <class T>
__global__ void packed(T *out, const T *in, int) {
  const int first = threadIdx.x * Pack<T>::size;
  Pack<T> v(__ldcs(reinterpret_cast<const int4 *>(in + first)));
  for (int k = 0; k < Pack<T>::size; ++k)
    v.payload[k] = double(v.payload[k]) * double(v.payload[k]) * (k + 1);
  __stcs(reinterpret_cast<int4 *>(out + first), v.bits());
}

// Small integers are exact in bfloat16.
void narrow() {
  constexpr int n = 16;
  double x[n], seeds[n], zeros[n] = {};
  for (int i = 0; i < n; ++i)
    x[i] = i % 5 - 2, seeds[i] = 1 + i % 2;
  using Array = check::DeviceArray<__nv_bfloat16>;
  Array in(x, n), out(zeros, n), dIn(zeros, n), dOut(seeds, n);
  clad::gradient(packed<__nv_bfloat16>, "out, in").execute_kernel(1, 2, out.data, in.data, 0, dOut.data, dIn.data);
  const check::Values y = out.read(), slopes = dIn.read();
  for (int i = 0; i < n; ++i)
    if (y[i] != x[i] * x[i] * (i % 8 + 1) || slopes[i] != 2 * x[i] * (i % 8 + 1) * seeds[i])
      check::fail("bfloat16");
  std::puts("PASS");
}

__global__ void staged(double *out, const double *in, int n) {
  __shared__ uint4 tile[8];
  const unsigned t = threadIdx.x;
  uint4 words = make_uint4(0, 0, 0, 0);
  if (t < n)
    words = reinterpret_cast<const uint4 *>(in)[t];
  tile[t] = words;
  __syncthreads();
  const double *values = reinterpret_cast<const double *>(tile);
  out[t] = values[t] * values[15 - t] + sin(values[t + 1]);
}

__device__ double byIntrinsics(double x, int lanes) {
  int low = __double2loint(x), high = __double2hiint(x);
  low = __shfl_xor_sync(~0U, low, lanes);
  high = __shfl_xor_sync(~0U, high, lanes);
  return __hiloint2double(high, low);
}

__device__ double byCasts(double x, int lanes) {
  int2 words = *reinterpret_cast<int2 *>(&x);
  words.x = __shfl_xor_sync(~0U, words.x, lanes);
  words.y = __shfl_xor_sync(~0U, words.y, lanes);
  return *reinterpret_cast<double *>(&words);
}

__device__ double byAssembly(double x, int lanes) {
  unsigned low, high;
  asm volatile("mov.b64 {%0, %1}, %2;" : "=r"(low), "=r"(high) : "d"(x));
  for (int bit = 1; bit <= lanes; bit *= 2) {
    low = __shfl_xor_sync(~0U, low, bit);
    high = __shfl_xor_sync(~0U, high, bit);
  }
  asm volatile("mov.b64 %0, {%1, %2};" : "=d"(x) : "r"(low), "r"(high));
  return x;
}

__global__ void shuffled(double *out, const double *in, int n) {
  const double x = in[threadIdx.x];
  out[threadIdx.x] = x * byIntrinsics(x, 1) + sin(byCasts(x, 2)) * byAssembly(x * x, n);
}

__global__ void throughAUnion(float *out, const float *in, int n) {
  union {
    int4 words;
    float values[4];
  } both;
  both.words = reinterpret_cast<const int4 *>(in)[threadIdx.x];
  for (int k = 1; k < n; ++k)
    both.values[k] *= both.values[k - 1];
  reinterpret_cast<int4 *>(out)[threadIdx.x] = both.words;
}

// The bits only decide an order, a branch and an index.
__global__ void keys(uint64_t *key, const float *depth) {
  key[threadIdx.x] = uint64_t(threadIdx.x / 2) << 32 | *reinterpret_cast<const uint32_t *>(&depth[threadIdx.x]);
}

__global__ void nearer(float *out, const float *depth, const uint64_t *key) {
  const int i = 2 * threadIdx.x;
  out[threadIdx.x] = sinf(depth[key[i] < key[i + 1] ? i : i + 1]) * (1 + (__float_as_uint(depth[i]) >> 31));
}

float sorted(const float *x) {
  float *depth, y[2];
  uint64_t *key;
  cudaMalloc(&depth, 6 * sizeof(float));
  cudaMalloc(&key, 4 * sizeof(uint64_t));
  cudaMemcpy(depth, x, 4 * sizeof(float), cudaMemcpyHostToDevice);
  keys<<<1, 4>>>(key, depth);
  nearer<<<1, 2>>>(depth + 4, depth, key);
  cudaMemcpy(y, depth + 4, sizeof y, cudaMemcpyDeviceToHost);
  cudaFree(depth);
  cudaFree(key);
  return y[0] * y[1];
}

__global__ void copyAnything(void *to, const void *from) {
  static_cast<float4 *>(to)[threadIdx.x] = static_cast<const float4 *>(from)[threadIdx.x];
}

__global__ void copyVectors(int4 *to, const int4 *from) { to[threadIdx.x] = from[1 - threadIdx.x]; }

double launched(const double *x) {
  double *a, y[4];
  void *spare;
  cudaMalloc(&a, 2 * sizeof y);
  cudaMalloc(&spare, sizeof y);
  cudaMemcpy(a, x, sizeof y, cudaMemcpyHostToDevice);
  copyAnything<<<1, 2>>>(a + 4, a);
  // The linter parses without the plugin, which is what accepts these spaces.
#ifndef __clang_analyzer__
  // clang-format off
  copyVectors << <1, 2 >> >(static_cast<int4 *>(spare), reinterpret_cast<int4 *>(a + 4));
  // clang-format on
#endif
  cudaMemcpy(y, static_cast<double *>(spare), sizeof y, cudaMemcpyDeviceToHost);
  cudaFree(a);
  cudaFree(spare);
  return y[0] * x[0] + sin(y[1]) * y[2] - y[3] * y[3];
}

struct Particle {
  float x, y, z;
  int kind;
};

__global__ void mixed(float *out, const float *in, int) {
  alignas(16) Particle from[2], to;
  for (int i = 0; i < 2; ++i)
    from[i] = {in[i], in[i + 1], in[i + 2], i + 2};
  *reinterpret_cast<int4 *>(&to) = reinterpret_cast<int4 *>(from)[threadIdx.x % 2];
  out[threadIdx.x] = to.x * to.y + to.z * to.kind;
}

void copyBytes(void *to, const void *from, size_t count) {
  for (size_t i = 0; i < count; ++i)
    static_cast<char *>(to)[i] = static_cast<const char *>(from)[i];
}

double onTheHost(const double *x) {
  double copy[4];
  copyBytes(copy, x, (x[0] > 0 ? 4 : 3) * sizeof(double));
  const uint64_t bits = __builtin_bit_cast(uint64_t, copy[1] * copy[2]);
  const uint32_t low = bits, high = bits >> 32;
  return copy[0] * copy[3] * __builtin_bit_cast(double, uint64_t(high) << 32 | low);
}

int main() {
  CHECK_KERNEL(packed<float>, 1, 4, 0, 16, 16, 0);
  CHECK_KERNEL(packed<double>, 1, 4, 0, 8, 8, 0);
  narrow();
  CHECK_KERNEL(staged, 1, 8, 0, 8, 16, 7);
  CHECK_KERNEL(shuffled, 1, 32, 0, 32, 32, 4);
  CHECK_KERNEL(throughAUnion, 1, 2, 0, 8, 8, 4);
  CHECK_HOST(sorted, 4);
  CHECK_HOST(launched, 4);
  CHECK_KERNEL(mixed, 1, 2, 0, 2, 4, 0);
  CHECK_HOST(onTheHost, 4);
}
