// Options priced by Monte Carlo: a generator with cached state, rejection
// sampling in a do loop, payoffs that fall through, and a shuffle-down
// reduction.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

#include <cstdint>

class Normal {
  uint64_t state;
  double spare = 0;
  bool hasSpare = false;

  __device__ double uniform() {
    state ^= state << 13;
    state ^= state >> 7;
    state ^= state << 17;
    return (state >> 11) * 0x1p-52 - 1;
  }

public:
  __device__ explicit Normal(uint64_t seed)
      : state(seed * 0x9e3779b97f4a7c15ull + 1) {}
  __device__ double operator()(double mean, double deviation) {
    if (hasSpare && !(hasSpare = false))
      return mean + deviation * spare;
    double u, v, s;
    do {
      u = uniform();
      v = uniform();
    } while ((s = u * u + v * v) >= 1 || s == 0);
    s = sqrt(-2 * log(s) / s);
    spare = v * s;
    hasSpare = true;
    return mean + deviation * u * s;
  }
};

enum class Product { KnockOut,
                     Asian,
                     Lookback,
                     European };

struct Market {
  double spot, rate, volatility, strike;
};

__device__ double simulate(const Market &market, Product product, int steps,
                           Normal &normal) {
  const double dt = 1.0 / steps, sigma = 0.3 * market.volatility;
  double s = market.spot, mean = 0, high = s;
  for (int t = 1; t <= steps; ++t) {
    s *= exp(normal((0.05 * market.rate - sigma * sigma / 2) * dt,
                    sigma * sqrt(dt)));
    switch (product) {
    case Product::KnockOut:
      if (s > 1.2 * market.spot)
        return 0.1 * s;
      [[fallthrough]];
    case Product::Asian:
      mean += (s - mean) / t;
      continue;
    case Product::Lookback:
      if (s > high)
        high = s;
      break;
    default:
      break;
    }
    mean = s;
  }
  return fdim(product == Product::Lookback ? high : mean,
              0.8 * market.strike * market.spot);
}

__device__ double blockSum(double value) {
  static __shared__ double partial[32];
  int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  for (int offset = 16; offset; offset >>= 1)
    value += __shfl_down_sync(~0u, value, offset);
  __syncthreads();
  if (lane == 0)
    partial[warp] = value;
  __syncthreads();
  value = threadIdx.x < blockDim.x / 32 ? partial[lane] : 0;
  if (warp == 0)
    for (int offset = 16; offset; offset >>= 1)
      value += __shfl_down_sync(~0u, value, offset);
  return value;
}

__global__ void price(double *out, const double *in, int n) {
  const Market market = reinterpret_cast<const Market *>(in)[blockIdx.x];
  Normal normal(blockIdx.x * blockDim.x + threadIdx.x + 1);
  double payoff = exp(-0.05 * market.rate) *
                  simulate(market, Product(blockIdx.x), n, normal);
  double sum = blockSum(payoff), squares = blockSum(payoff * payoff);
  if (threadIdx.x == 0) {
    out[2 * blockIdx.x] = sum /= blockDim.x;
    out[2 * blockIdx.x + 1] = squares / blockDim.x - sum * sum;
  }
}

int main() { return CHECK_KERNEL(price, 4, 64, 0, 8, 16, 11); }
