// Small rewrites of the nbody workload, which should keep its speed.

#include "compare.cuh"

#include "../workloads/nbody.cuh"

__global__ void wide(T *out, const T *in, const T *par, size_t n) {
  size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
  if (i < n) {
    float x = in[i], y = in[n + i], z = in[2 * n + i], ax = 0, ay = 0, az = 0;
    for (size_t j = 0; j < n; ++j) {
      float dx = in[j] - x, dy = in[n + j] - y, dz = in[2 * n + j] - z;
      float inv = rsqrtf(dx * dx + dy * dy + dz * dz + 0.01f);
      float pull = par[j] * inv * inv * inv;
      ax += pull * dx;
      ay += pull * dy;
      az += pull * dz;
    }
    out[i] = ax;
    out[n + i] = ay;
    out[2 * n + i] = az;
  }
}

__device__ float3 attract(float3 sum, float3 self, float3 other, float mass) {
  float dx = other.x - self.x, dy = other.y - self.y, dz = other.z - self.z;
  float inv = rsqrtf(dx * dx + dy * dy + dz * dz + 0.01f);
  float pull = mass * inv * inv * inv;
  return {sum.x + pull * dx, sum.y + pull * dy, sum.z + pull * dz};
}

__global__ void factored(T *out, const T *in, const T *par, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) {
    float3 self = {in[i], in[n + i], in[2 * n + i]}, sum = {0, 0, 0};
    for (int j = 0; j < n; ++j)
      sum = attract(sum, self, {in[j], in[n + j], in[2 * n + j]}, par[j]);
    out[i] = sum.x;
    out[n + i] = sum.y;
    out[2 * n + i] = sum.z;
  }
}

__global__ void early(T *out, const T *in, const T *par, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n)
    return;
  float x = in[i], y = in[n + i], z = in[2 * n + i], ax = 0, ay = 0, az = 0;
  for (int j = 0; j < n; ++j) {
    float dx = in[j] - x, dy = in[n + j] - y, dz = in[2 * n + j] - z;
    float inv = rsqrtf(dx * dx + dy * dy + dz * dz + 0.01f);
    float pull = par[j] * inv * inv * inv;
    ax += pull * dx;
    ay += pull * dy;
    az += pull * dz;
  }
  out[i] = ax;
  out[n + i] = ay;
  out[2 * n + i] = az;
}

void measure() {
  const int n = bench::small ? 256 : N;
  const dim3 blocks(n / block.x);
  const bench::Arrays<T> arrays(3 * n, 3 * n, n);
  const bench::Comparison<T> rewrites("nbody", arrays,
                                      {GRADIENT(kernel), blocks, block, n});
  rewrites.add("size_t", {GRADIENT(wide), blocks, block, n});
  rewrites.add("helper", {GRADIENT(factored), blocks, block, n});
  rewrites.add("early-return", {GRADIENT(early), blocks, block, n});
  // 85 divides both 255 and 65535.
  rewrites.addRagged({GRADIENT(kernel), blocks, block, n - 1},
                     {GRADIENT(kernel), (n - 1) / 85, 85, n - 1});
}

int main(int argc, char **argv) { return bench::run(argc, argv, measure); }
