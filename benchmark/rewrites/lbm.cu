// Small rewrites of the lbm workload, which should keep its speed.

#include "compare.cuh"

#include "../workloads/lbm.cuh"

__device__ size_t wideSource(int q, size_t x, size_t y, size_t n) {
  return (q * n + (y + n - cy(q)) % n) * n + (x + n - cx(q)) % n;
}

__global__ void wide(T *out, const T *in, const T *par, size_t n) {
  size_t x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y;
  float f[9], rho = 0, ux = 0, uy = 0;
  for (int q = 0; q < 9; ++q) {
    f[q] = in[wideSource(q, x, y, n)];
    rho += f[q];
    ux += cx(q) * f[q];
    uy += cy(q) * f[q];
  }
  ux /= rho;
  uy /= rho;
  float omega = par[y * n + x];
  for (int q = 0; q < 9; ++q) {
    float cu = cx(q) * ux + cy(q) * uy;
    float balance = weight(q) * rho *
                    (1 + 3 * cu + 4.5f * cu * cu - 1.5f * (ux * ux + uy * uy));
    out[(q * n + y) * n + x] = f[q] + omega * (balance - f[q]);
  }
}

__device__ void moments(const float *f, float &rho, float &ux, float &uy) {
  rho = ux = uy = 0;
  for (int q = 0; q < 9; ++q) {
    rho += f[q];
    ux += cx(q) * f[q];
    uy += cy(q) * f[q];
  }
  ux /= rho;
  uy /= rho;
}

__device__ float equilibrium(int q, float rho, float ux, float uy) {
  float cu = cx(q) * ux + cy(q) * uy;
  return weight(q) * rho *
         (1 + 3 * cu + 4.5f * cu * cu - 1.5f * (ux * ux + uy * uy));
}

__global__ void factored(T *out, const T *in, const T *par, int n) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y;
  float f[9], rho, ux, uy;
  for (int q = 0; q < 9; ++q)
    f[q] = in[source(q, x, y, n)];
  moments(f, rho, ux, uy);
  float omega = par[y * n + x];
  for (int q = 0; q < 9; ++q)
    out[(q * n + y) * n + x] =
        f[q] + omega * (equilibrium(q, rho, ux, uy) - f[q]);
}

__global__ void early(T *out, const T *in, const T *par, int n) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y;
  if (x >= n)
    return;
  float f[9], rho = 0, ux = 0, uy = 0;
  for (int q = 0; q < 9; ++q) {
    f[q] = in[source(q, x, y, n)];
    rho += f[q];
    ux += cx(q) * f[q];
    uy += cy(q) * f[q];
  }
  ux /= rho;
  uy /= rho;
  float omega = par[y * n + x];
  for (int q = 0; q < 9; ++q) {
    float cu = cx(q) * ux + cy(q) * uy;
    float balance = weight(q) * rho *
                    (1 + 3 * cu + 4.5f * cu * cu - 1.5f * (ux * ux + uy * uy));
    out[(q * n + y) * n + x] = f[q] + omega * (balance - f[q]);
  }
}

void measure() {
  const int n = bench::small ? 128 : N;
  const dim3 blocks(n / block.x, n);
  const bench::Arrays<T> arrays(9 * n * n, 9 * n * n, n * n);
  const bench::Comparison<T> rewrites("lbm", arrays,
                                      {GRADIENT(kernel), blocks, block, n});
  rewrites.add("size_t", {GRADIENT(wide), blocks, block, n});
  rewrites.add("helper", {GRADIENT(factored), blocks, block, n});
  rewrites.add("early-return", {GRADIENT(early), blocks, block, n});
  const int divisor = bench::small ? 127 : 89;
  rewrites.addRagged(
      {GRADIENT(early), dim3(blocks.x, n - 1), block, n - 1},
      {GRADIENT(kernel), dim3((n - 1) / divisor, n - 1), divisor, n - 1});
}

int main(int argc, char **argv) { return bench::run(argc, argv, measure); }
