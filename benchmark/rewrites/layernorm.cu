// Small rewrites of the layernorm workload, which should keep its speed.

#include "compare.cuh"

#include "../workloads/layernorm.cuh"

__global__ void wide(T *out, const T *in, const T *par, size_t n) {
  size_t row = (blockIdx.x * blockDim.x + threadIdx.x) / 32,
         lane = threadIdx.x % 32;
  if (row >= n)
    return;
  float mean = 0, variance = 0;
  for (size_t c = lane; c < WIDTH; c += 32)
    mean += in[row * WIDTH + c];
  for (int offset = 16; offset > 0; offset /= 2)
    mean += __shfl_xor_sync(~0u, mean, offset);
  mean /= WIDTH;
  for (size_t c = lane; c < WIDTH; c += 32) {
    float centred = in[row * WIDTH + c] - mean;
    variance += centred * centred;
  }
  for (int offset = 16; offset > 0; offset /= 2)
    variance += __shfl_xor_sync(~0u, variance, offset);
  float scale = rsqrtf(variance / WIDTH + 1e-5f);
  for (size_t c = lane; c < WIDTH; c += 32)
    out[row * WIDTH + c] = (in[row * WIDTH + c] - mean) * scale * par[c];
}

__global__ void strided(T *out, const T *in, const T *par, int n) {
  int lane = threadIdx.x % 32;
  for (int row = (blockIdx.x * blockDim.x + threadIdx.x) / 32; row < n;
       row += gridDim.x * blockDim.x / 32) {
    float mean = 0, variance = 0;
    for (int c = lane; c < WIDTH; c += 32)
      mean += in[row * WIDTH + c];
    for (int offset = 16; offset > 0; offset /= 2)
      mean += __shfl_xor_sync(~0u, mean, offset);
    mean /= WIDTH;
    for (int c = lane; c < WIDTH; c += 32) {
      float centred = in[row * WIDTH + c] - mean;
      variance += centred * centred;
    }
    for (int offset = 16; offset > 0; offset /= 2)
      variance += __shfl_xor_sync(~0u, variance, offset);
    float scale = rsqrtf(variance / WIDTH + 1e-5f);
    for (int c = lane; c < WIDTH; c += 32)
      out[row * WIDTH + c] = (in[row * WIDTH + c] - mean) * scale * par[c];
  }
}

__device__ float warpSum(float value) {
  for (int offset = 16; offset > 0; offset /= 2)
    value += __shfl_xor_sync(~0u, value, offset);
  return value;
}

__global__ void factored(T *out, const T *in, const T *par, int n) {
  int row = (blockIdx.x * blockDim.x + threadIdx.x) / 32,
      lane = threadIdx.x % 32;
  if (row >= n)
    return;
  float mean = 0, variance = 0;
  for (int c = lane; c < WIDTH; c += 32)
    mean += in[row * WIDTH + c];
  mean = warpSum(mean) / WIDTH;
  for (int c = lane; c < WIDTH; c += 32) {
    float centred = in[row * WIDTH + c] - mean;
    variance += centred * centred;
  }
  float scale = rsqrtf(warpSum(variance) / WIDTH + 1e-5f);
  for (int c = lane; c < WIDTH; c += 32)
    out[row * WIDTH + c] = (in[row * WIDTH + c] - mean) * scale * par[c];
}

void measure() {
  const int n = bench::small ? 32 : N;
  const dim3 blocks(n / 8);
  const bench::Arrays<T> arrays(n * WIDTH, n * WIDTH, nPar);
  const bench::Comparison<T> rewrites("layernorm", arrays,
                                      {GRADIENT(kernel), blocks, block, n});
  rewrites.add("size_t", {GRADIENT(wide), blocks, block, n});
  rewrites.add("grid-stride",
               {GRADIENT(strided), bench::strideBlocks(), block, n});
  rewrites.add("helper", {GRADIENT(factored), blocks, block, n});
}

int main(int argc, char **argv) { return bench::run(argc, argv, measure); }
