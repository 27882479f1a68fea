// thrust::inclusive_scan feeds a kernel whose result goes to inner_product and transform_reduce.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

#include <thrust/device_vector.h>
#include <thrust/functional.h>
#include <thrust/inner_product.h>
#include <thrust/scan.h>
#include <thrust/transform_reduce.h>

constexpr int N = 60;

struct Square {
  __host__ __device__ double operator()(double value) const { return value * value; }
};

__global__ void discount(double *factor, const double *accumulatedRate, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n)
    factor[i] = exp(-0.03 * accumulatedRate[i]);
}

// x holds N interest rates, then N payments.
double f(const double *x) {
  thrust::device_vector<double> rate(x, x + N), payment(x + N, x + 2 * N);
  thrust::device_vector<double> accumulated(N), factor(N);

  thrust::inclusive_scan(rate.begin(), rate.end(), accumulated.begin());
  discount<<<2, 32>>>(thrust::raw_pointer_cast(factor.data()), thrust::raw_pointer_cast(accumulated.data()),
                      N);

  double value = thrust::inner_product(factor.begin(), factor.end(), payment.begin(), 0.0);
  double risk = thrust::transform_reduce(factor.begin(), factor.end(), Square(), 0.0, thrust::plus<double>());
  return value - std::sqrt(risk);
}

int main() { return CHECK_HOST(f, 2 * N); }
