// Small rewrites of the pricing workload, which should keep its speed.

#include "compare.cuh"

#include "../workloads/pricing.cuh"

__global__ void wide(T *out, const T *in, const T *par, size_t n) {
  size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
  if (i < n) {
    float spot = in[i], strike = in[n + i], years = in[2 * n + i];
    float rate = 0.05f * par[0], vol = 0.3f * par[1];
    float spread = vol * sqrtf(years);
    float d1 =
        (logf(spot / strike) + (rate + 0.5f * vol * vol) * years) / spread;
    out[i] = spot * normal_cdf(d1) -
             strike * expf(-rate * years) * normal_cdf(d1 - spread);
  }
}

__global__ void strided(T *out, const T *in, const T *par, int n) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n;
       i += gridDim.x * blockDim.x) {
    float spot = in[i], strike = in[n + i], years = in[2 * n + i];
    float rate = 0.05f * par[0], vol = 0.3f * par[1];
    float spread = vol * sqrtf(years);
    float d1 =
        (logf(spot / strike) + (rate + 0.5f * vol * vol) * years) / spread;
    out[i] = spot * normal_cdf(d1) -
             strike * expf(-rate * years) * normal_cdf(d1 - spread);
  }
}

__global__ void early(T *out, const T *in, const T *par, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n)
    return;
  float spot = in[i], strike = in[n + i], years = in[2 * n + i];
  float rate = 0.05f * par[0], vol = 0.3f * par[1];
  float spread = vol * sqrtf(years);
  float d1 = (logf(spot / strike) + (rate + 0.5f * vol * vol) * years) / spread;
  out[i] = spot * normal_cdf(d1) -
           strike * expf(-rate * years) * normal_cdf(d1 - spread);
}

void measure() {
  const int n = bench::small ? 1 << 12 : N;
  const dim3 blocks(n / block.x);
  const bench::Arrays<T> arrays(n, 3 * size_t(n), nPar);
  const bench::Comparison<T> rewrites("pricing", arrays,
                                      {GRADIENT(kernel), blocks, block, n});
  rewrites.add("size_t", {GRADIENT(wide), blocks, block, n});
  rewrites.add("grid-stride",
               {GRADIENT(strided), bench::strideBlocks(), block, n});
  rewrites.add("early-return", {GRADIENT(early), blocks, block, n});
  // 195 divides both 2^12 - 1 and 2^24 - 1.
  rewrites.addRagged({GRADIENT(kernel), blocks, block, n - 1},
                     {GRADIENT(kernel), (n - 1) / 195, 195, n - 1});
}

int main(int argc, char **argv) { return bench::run(argc, argv, measure); }
