// Expression templates, as Eigen has them: a function takes an empty base class and casts it down to
// an object that refers to its operands.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

template <class Kind>
struct Expression {
  __host__ __device__ const Kind &self() const { return static_cast<const Kind &>(*this); }
};

struct Triple : Expression<Triple> {
  double value[3];
  __host__ __device__ double at(int i) const { return value[i]; }
};

template <class Left, class Right>
struct Product : Expression<Product<Left, Right>> {
  const Left &left;
  const Right &right;
  __host__ __device__ Product(const Left &left, const Right &right) : left(left), right(right) {}
  __host__ __device__ double at(int i) const { return left.at(i) * right.at(i); }
};

template <class Left, class Right>
__host__ __device__ Product<Left, Right> operator*(const Expression<Left> &left, const Expression<Right> &right) {
  return {left.self(), right.self()};
}

template <class Kind>
__host__ __device__ double spread(const Expression<Kind> &e) {
  double mean = 0, squares = 0;
  for (int i = 0; i < 3; ++i)
    mean += e.self().at(i) / 3;
  for (int i = 0; i < 3; ++i)
    squares += (e.self().at(i) - mean) * (e.self().at(i) - mean);
  return sqrt(squares / 3 + 0.1);
}

__global__ void spreads(double *out, const double *in, int n) {
  int i = threadIdx.x;
  if (i >= n)
    return;
  Triple a, b;
  for (int k = 0; k < 3; ++k) {
    a.value[k] = in[6 * i + k];
    b.value[k] = in[6 * i + 3 + k];
  }
  out[i] = spread(a * b) + in[i];
}

int main() { return CHECK_KERNEL(spreads, 1, 32, 0, 20, 120, 20); }
