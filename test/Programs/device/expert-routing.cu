// Top-two routing for a mixture of experts: an arg-max by shuffles, ballots,
// functors with a shared base, and a residual kernel whose arguments alias.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

constexpr int kExperts = 8, kTokens = 10,
              kValues = (kTokens + kExperts) * kExperts;

template <class T>
struct Scaled {
  T gain;
};
template <class T>
struct Gelu : Scaled<T> {
  __device__ T operator()(T x) const { return this->gain * x * normcdf(x); }
};
template <class T>
struct Softcap : Scaled<T> {
  __device__ T operator()(T x) const {
    return this->gain * tanh(x / this->gain);
  }
};

struct Choice {
  double score;
  int expert;
};

__device__ Choice argMax(unsigned mask, double score) {
  double best = score;
  for (int offset = kExperts / 2; offset; offset /= 2)
    best = fmax(best, __shfl_xor_sync(mask, best, offset, kExperts));
  unsigned winners = __ballot_sync(mask, score == best) >> (threadIdx.x & 24);
  return {best, __ffs(winners) - 1};
}

template <class Cap, class Activation>
__global__ void route(double *y, const double *x, const double *weights,
                      int tokens, Cap cap, Activation activation) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x, lane = i % kExperts;
  const unsigned mask = __ballot_sync(~0u, i < tokens * kExperts);
  if (!(mask >> threadIdx.x % 32 & 1))
    return;

  const double feature = x[i] - 1;
  double logit = 0;
  for (int d = 0; d < kExperts; ++d)
    logit +=
        weights[lane * kExperts + d] * __shfl_sync(mask, feature, d, kExperts);
  logit = cap(logit);

  double mixed = 0, total = 0;
  int k = 0;
  do {
    const auto [score, expert] = argMax(mask, logit);
    if (lane == expert)
      logit = -INFINITY;
    double gate = exp(score);
    total += gate;
    mixed += gate * activation(feature * weights[expert * kExperts + lane]);
  } while (++k < 2);
  y[i] = mixed / total;
}

__global__ void gatedResidual(double *result, const double *a, const double *b,
                              const double *gate) {
  int i = threadIdx.x;
  result[i] = a[i] + b[i] * gate[i];
  result[i] *= tanh(a[i]);
}

double layer(const double *x) {
  constexpr int size = kTokens * kExperts;
  double *values, *y, result[size];
  cudaMalloc(&values, kValues * sizeof(double));
  cudaMalloc(&y, sizeof(result));
  cudaMemcpy(values, x, kValues * sizeof(double), cudaMemcpyHostToDevice);
  route<<<2, 64>>>(y, values, values + size, kTokens,
                   Softcap<double>{{3 * x[0]}}, Gelu<double>{{x[1]}});
  gatedResidual<<<1, size>>>(values, values, y, y);
  cudaMemcpy(result, values, sizeof(result), cudaMemcpyDeviceToHost);
  cudaFree(values);
  cudaFree(y);
  double loss = 0;
  for (double r : result)
    loss += r * r;
  return loss;
}

int main() { return CHECK_HOST(layer, kValues); }
