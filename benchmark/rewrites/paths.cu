// Small rewrites of the paths workload, which should keep its speed.

#include "compare.cuh"

#include "../workloads/paths.cuh"

// The argument n counts the steps.
__constant__ int pathCount;

__global__ void strided(T *out, const T *in, const T *par, int n) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < pathCount;
       i += gridDim.x * blockDim.x) {
    unsigned state = i * 2654435761u;
    double price = in[i], total = 0;
    for (int step = 0; step < n; ++step) {
      state = advance(state);
      double vol = 0.2 * par[step] * (1 + 1 / (1 + price * price));
      price *= exp(vol * shock(state) - vol * vol / 512);
      total += price;
    }
    out[i] = total / n;
  }
}

__device__ double evolve(double price, double level, unsigned &state) {
  state = advance(state);
  double vol = 0.2 * level * (1 + 1 / (1 + price * price));
  return price * exp(vol * shock(state) - vol * vol / 512);
}

__global__ void factored(T *out, const T *in, const T *par, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned state = i * 2654435761u;
  double price = in[i], total = 0;
  for (int step = 0; step < n; ++step) {
    price = evolve(price, par[step], state);
    total += price;
  }
  out[i] = total / n;
}

__global__ void early(T *out, const T *in, const T *par, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= pathCount)
    return;
  unsigned state = i * 2654435761u;
  double price = in[i], total = 0;
  for (int step = 0; step < n; ++step) {
    state = advance(state);
    double vol = 0.2 * par[step] * (1 + 1 / (1 + price * price));
    price *= exp(vol * shock(state) - vol * vol / 512);
    total += price;
  }
  out[i] = total / n;
}

void measure() {
  const int paths = bench::small ? 512 : PATHS, n = bench::small ? 20 : N;
  const dim3 blocks(paths / block.x);
  const bench::Arrays<T> arrays(paths, paths, n);
  bench::require(cudaMemcpyToSymbol(pathCount, &paths, sizeof paths));
  const bench::Comparison<T> rewrites("paths", arrays,
                                      {GRADIENT(kernel), blocks, block, n});
  rewrites.add("grid-stride",
               {GRADIENT(strided), bench::strideBlocks(), block, n});
  rewrites.add("helper", {GRADIENT(factored), blocks, block, n});
  rewrites.add("early-return", {GRADIENT(early), blocks, block, n});
}

int main(int argc, char **argv) { return bench::run(argc, argv, measure); }
