// A kernel template, if constexpr, a constexpr table, a functor and capturing
// lambdas.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

template <class T>
struct Gaussian {
  T centre, width;
  __device__ T operator()(T x) const {
    T z = (x - centre) / width;
    return exp(-z * z);
  }
};

template <int Points, class T, class F>
__device__ T integrate(F f, T a, T b) {
  T middle = (a + b) / 2, half = (b - a) / 2;
  if constexpr (Points == 1) {
    return 2 * half * f(middle);
  } else {
    static_assert(Points == 3);
    constexpr T node[] = {-0.7745966692414834, 0.0, 0.7745966692414834};
    constexpr T weight[] = {5.0 / 9, 8.0 / 9, 5.0 / 9};
    T sum = 0;
    for (int k = 0; k < Points; ++k)
      sum += weight[k] * f(middle + half * node[k]);
    return half * sum;
  }
}

template <class T>
__global__ void moments(T *out, const T *in, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n)
    return;
  Gaussian<T> density{in[i], in[n + i]};
  T upper = in[2 * n + i], total = 0;

  auto add = [&total](T term) { total += term; };
  add(integrate<1>(density, T(0), upper));
  add(integrate<3>([=](auto x) { return (upper - x) * density(x); }, T(0),
                   upper));
  out[i] = total;
}

int main() {
  const int n = 70;
  return CHECK_KERNEL(moments<double>, 2, 64, 0, n, 3 * n, n);
}
