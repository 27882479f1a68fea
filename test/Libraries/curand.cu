// A pullback draws the numbers that its kernel drew, whether the generator is
// made in the kernel or kept between launches.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK-COUNT-4: PASS

#include "state.h"

#include <curand_kernel.h>

template <class Generator>
__device__ double walk(double price, Generator &generator) {
  for (int step = 0; step < 5; ++step)
    price *= exp(0.03 * price * curand_normal_double(&generator) + 0.01 * curand_uniform(&generator));
  return price;
}

template <class Generator>
__global__ void fromASeed(double *prices) {
  Generator generator;
  curand_init(7, threadIdx.x, 0, &generator);
  prices[threadIdx.x] = walk(prices[threadIdx.x], generator);
}

template <class Generator>
double seedsInTheKernel(const double *x) {
  double *state = upload(x);
  fromASeed<Generator><<<1, N>>>(state);
  return sumAndFree(state);
}

__global__ void seed(curandState *generators) { curand_init(7, threadIdx.x, 0, generators + threadIdx.x); }
__global__ void advance(double *prices, curandState *generators) { prices[threadIdx.x] = walk(prices[threadIdx.x], generators[threadIdx.x]); }

double keepsGenerators(const double *x) {
  double *state = upload(x);
  curandState *generators;
  cudaMalloc(&generators, N * sizeof(curandState));
  seed<<<1, N>>>(generators);
  for (int launch = 0; launch < 3; ++launch)
    advance<<<1, N>>>(state, generators);
  cudaFree(generators);
  return sumAndFree(state);
}

int main() {
  return CHECK_HOST(seedsInTheKernel<curandState>, N) + CHECK_HOST(seedsInTheKernel<curandStateMRG32k3a>, N) +
         CHECK_HOST(seedsInTheKernel<curandStatePhilox4_32_10_t>, N) + CHECK_HOST(keepsGenerators, N);
}
