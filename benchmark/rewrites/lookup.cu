// Small rewrites of the lookup workload, which should keep its speed.

#include "compare.cuh"

#include "../workloads/lookup.cuh"

__global__ void wide(T *out, const T *in, const T *par, size_t n) {
  size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
  if (i < n) {
    double sums[CHANNELS] = {0, 0, 0, 0};
    for (int table = 0; table < TABLES; ++table) {
      double place = (in[i] - 0.5) * (POINTS - 2 - table);
      size_t low = (size_t)place;
      double weight = place - low;
      size_t at = (table * POINTS + low) * CHANNELS;
      for (int c = 0; c < CHANNELS; ++c)
        sums[c] +=
            par[at + c] + weight * (par[at + CHANNELS + c] - par[at + c]);
    }
    for (int c = 0; c < CHANNELS; ++c)
      out[c * n + i] = sums[c];
  }
}

__global__ void strided(T *out, const T *in, const T *par, int n) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n;
       i += gridDim.x * blockDim.x) {
    double sums[CHANNELS] = {0, 0, 0, 0};
    for (int table = 0; table < TABLES; ++table) {
      double place = (in[i] - 0.5) * (POINTS - 2 - table);
      int low = (int)place;
      double weight = place - low;
      int at = (table * POINTS + low) * CHANNELS;
      for (int c = 0; c < CHANNELS; ++c)
        sums[c] +=
            par[at + c] + weight * (par[at + CHANNELS + c] - par[at + c]);
    }
    for (int c = 0; c < CHANNELS; ++c)
      out[c * n + i] = sums[c];
  }
}

__device__ void addTable(double *sums, const T *par, int table, double x) {
  double place = (x - 0.5) * (POINTS - 2 - table);
  int low = (int)place;
  double weight = place - low;
  int at = (table * POINTS + low) * CHANNELS;
  for (int c = 0; c < CHANNELS; ++c)
    sums[c] += par[at + c] + weight * (par[at + CHANNELS + c] - par[at + c]);
}

__global__ void factored(T *out, const T *in, const T *par, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) {
    double sums[CHANNELS] = {0, 0, 0, 0};
    for (int table = 0; table < TABLES; ++table)
      addTable(sums, par, table, in[i]);
    for (int c = 0; c < CHANNELS; ++c)
      out[c * n + i] = sums[c];
  }
}

void measure() {
  const int n = bench::small ? 1024 : N;
  const dim3 blocks(n / block.x);
  const bench::Arrays<T> arrays(n * CHANNELS, n, nPar);
  const bench::Comparison<T> rewrites("lookup", arrays,
                                      {GRADIENT(kernel), blocks, block, n});
  rewrites.add("size_t", {GRADIENT(wide), blocks, block, n});
  rewrites.add("grid-stride",
               {GRADIENT(strided), bench::strideBlocks(), block, n});
  rewrites.add("helper", {GRADIENT(factored), blocks, block, n});
}

int main(int argc, char **argv) { return bench::run(argc, argv, measure); }
