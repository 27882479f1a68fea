// Small rewrites of the stencil workload, which should keep its speed.

#include "compare.cuh"

#include "../workloads/stencil.cuh"

__global__ void wide(T *out, const T *in, const T *par, size_t n) {
  size_t x = blockIdx.x * blockDim.x + threadIdx.x;
  size_t y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x > 0 && y > 0 && x < n - 1 && y < n - 1) {
    size_t c = y * n + x;
    out[c] =
        in[c] + 0.1 * par[c] *
                    (in[c - 1] + in[c + 1] + in[c - n] + in[c + n] - 4 * in[c]);
  }
}

__device__ T laplacian(const T *centre, int n) {
  return centre[-1] + centre[1] + centre[-n] + centre[n] - 4 * centre[0];
}

__global__ void factored(T *out, const T *in, const T *par, int n) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x > 0 && y > 0 && x < n - 1 && y < n - 1) {
    int c = y * n + x;
    out[c] = in[c] + 0.1 * par[c] * laplacian(in + c, n);
  }
}

__global__ void early(T *out, const T *in, const T *par, int n) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x == 0 || y == 0 || x >= n - 1 || y >= n - 1)
    return;
  int c = y * n + x;
  out[c] =
      in[c] + 0.1 * par[c] *
                  (in[c - 1] + in[c + 1] + in[c - n] + in[c + n] - 4 * in[c]);
}

void measure() {
  const int n = bench::small ? 64 : N;
  const dim3 blocks(n / block.x, n / block.y);
  const bench::Arrays<T> arrays(n * n, n * n, n * n);
  const bench::Comparison<T> rewrites("stencil", arrays,
                                      {GRADIENT(kernel), blocks, block, n});
  rewrites.add("size_t", {GRADIENT(wide), blocks, block, n});
  rewrites.add("helper", {GRADIENT(factored), blocks, block, n});
  rewrites.add("early-return", {GRADIENT(early), blocks, block, n});
  // 21 and 9 divide both 63 and 4095.
  rewrites.addRagged(
      {GRADIENT(kernel), blocks, block, n - 1},
      {GRADIENT(kernel), dim3((n - 1) / 21, (n - 1) / 9), dim3(21, 9), n - 1});
}

int main(int argc, char **argv) { return bench::run(argc, argv, measure); }
