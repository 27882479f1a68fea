// The other tests are C++17. This one uses what C++20 adds.
//
// RUN: %build -std=c++20 -Wall -Werror %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK-COUNT-4: PASS

#include "Inputs/solver.h"

#include <concepts>
#include <numbers>
#include <span>

struct Spring {
  double rest, stiffness;
  __host__ __device__ bool operator==(const Spring &) const = default;
};

consteval int cube(int n) { return n * n * n; }

__host__ __device__ auto stretch(std::floating_point auto x, Spring spring) {
  if (spring == Spring{0, 0}) [[unlikely]]
    return x;
  return spring.stiffness * (x - spring.rest) * std::numbers::pi;
}

__global__ void springs(double *out, const double *in, int n) {
  auto square = []<class T>(T x) { return x * x; };
  int i = threadIdx.x;
  out[i] = square(stretch(in[i], {.rest = in[(i + 1) % n], .stiffness = cube(2)}));
}

double total(const double *x) {
  double sum = 0;
  for (std::span<const double> all(x, 4); double value : all.subspan(1))
    sum += stretch(value, Spring(all[0], value));
  return sum;
}

int main() {
  return checkBoth() + CHECK_KERNEL(springs, 1, 8, 0, 8, 8, 8) +
         CHECK_HOST(total, 4);
}
