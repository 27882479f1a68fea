// Small rewrites of the matmul workload, which should keep its speed.

#include "compare.cuh"

#include "../workloads/matmul.cuh"

__global__ void wide(T *out, const T *in, const T *par, size_t n) {
  __shared__ float a[TILE][TILE], b[TILE][TILE];
  int tx = threadIdx.x, ty = threadIdx.y;
  size_t row = blockIdx.y * TILE + ty, col = blockIdx.x * TILE + tx;
  float sum = 0;
  for (size_t t = 0; t < n; t += TILE) {
    a[ty][tx] = in[row * n + t + tx];
    b[ty][tx] = par[(t + ty) * n + col];
    __syncthreads();
    for (int k = 0; k < TILE; ++k)
      sum += a[ty][k] * b[k][tx];
    __syncthreads();
  }
  out[row * n + col] = sum;
}

__device__ float tileProduct(const float (*a)[TILE], const float (*b)[TILE],
                             int ty, int tx, float sum) {
  for (int k = 0; k < TILE; ++k)
    sum += a[ty][k] * b[k][tx];
  return sum;
}

__global__ void factored(T *out, const T *in, const T *par, int n) {
  __shared__ float a[TILE][TILE], b[TILE][TILE];
  int tx = threadIdx.x, ty = threadIdx.y;
  int row = blockIdx.y * TILE + ty, col = blockIdx.x * TILE + tx;
  float sum = 0;
  for (int t = 0; t < n; t += TILE) {
    a[ty][tx] = in[row * n + t + tx];
    b[ty][tx] = par[(t + ty) * n + col];
    __syncthreads();
    sum = tileProduct(a, b, ty, tx, sum);
    __syncthreads();
  }
  out[row * n + col] = sum;
}

__global__ void guarded(T *out, const T *in, const T *par, int n) {
  __shared__ float a[TILE][TILE], b[TILE][TILE];
  int tx = threadIdx.x, ty = threadIdx.y;
  int row = blockIdx.y * TILE + ty, col = blockIdx.x * TILE + tx;
  float sum = 0;
  for (int t = 0; t < n; t += TILE) {
    a[ty][tx] = row < n && t + tx < n ? in[row * n + t + tx] : 0;
    b[ty][tx] = t + ty < n && col < n ? par[(t + ty) * n + col] : 0;
    __syncthreads();
    for (int k = 0; k < TILE; ++k)
      sum += a[ty][k] * b[k][tx];
    __syncthreads();
  }
  if (row < n && col < n)
    out[row * n + col] = sum;
}

// Only to check the ragged size, which no tile divides.
__global__ void untiled(T *out, const T *in, const T *par, int n) {
  int row = blockIdx.y, col = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0;
  for (int k = 0; k < n; ++k)
    sum += in[row * n + k] * par[k * n + col];
  out[row * n + col] = sum;
}

void measure() {
  const int n = bench::small ? 32 : N;
  const dim3 blocks(n / TILE, n / TILE);
  const bench::Arrays<T> arrays(n * n, n * n, n * n);
  const bench::Comparison<T> rewrites("matmul", arrays,
                                      {GRADIENT(kernel), blocks, block, n});
  rewrites.add("size_t", {GRADIENT(wide), blocks, block, n});
  rewrites.add("helper", {GRADIENT(factored), blocks, block, n});
  const int divisor = bench::small ? 31 : 89;
  rewrites.addRagged(
      {GRADIENT(guarded), blocks, block, n - 1},
      {GRADIENT(untiled), dim3((n - 1) / divisor, n - 1), divisor, n - 1});
}

int main(int argc, char **argv) { return bench::run(argc, argv, measure); }
