// thrust::transform and thrust::reduce on device_vectors, with a plain kernel between them.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

#include <thrust/device_vector.h>
#include <thrust/functional.h>
#include <thrust/reduce.h>
#include <thrust/transform.h>

constexpr int N = 100;

struct Boltzmann {
  double temperature;
  __host__ __device__ double operator()(double energy) const { return exp(-energy / temperature); }
};

__global__ void smooth(double *out, const double *in, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n)
    out[i] = 0.5 * in[i] + 0.25 * (in[(i + n - 1) % n] + in[(i + 1) % n]);
}

double f(const double *x) {
  thrust::device_vector<double> energy(x + 1, x + 1 + N);
  thrust::device_vector<double> weight(N), smoothed(N);

  thrust::transform(energy.begin(), energy.end(), weight.begin(), Boltzmann{x[0]});
  smooth<<<2, 64>>>(thrust::raw_pointer_cast(smoothed.data()), thrust::raw_pointer_cast(weight.data()), N);
  thrust::transform(energy.begin(), energy.end(), smoothed.begin(), energy.begin(),
                    thrust::multiplies<double>());

  double partition = thrust::reduce(weight.begin(), weight.end(), 0.0);
  return thrust::reduce(energy.begin(), energy.end(), 0.0, thrust::plus<double>()) / partition;
}

int main() { return CHECK_HOST(f, N + 1); }
