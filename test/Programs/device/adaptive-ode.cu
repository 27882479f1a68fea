// An adaptive Bogacki-Shampine integrator over std::array, with rejected steps,
// an aliased axpy and a system given as a lambda.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

#include <array>
#include <utility>

template <size_t N>
using State = std::array<double, N>;

template <size_t N>
__host__ __device__ void axpy(State<N> &result, double a, const State<N> &x,
                              const State<N> &y) {
  for (size_t i = 0; i < N; ++i)
    result[i] = a * x[i] + y[i];
}

template <size_t N, class System>
__host__ __device__ std::pair<State<N>, double>
attempt(const System &f, const State<N> &y, double h) {
  State<N> k1 = f(y), next;
  axpy(next, h / 2, k1, y);
  State<N> k2 = f(next);
  axpy(next, 3 * h / 4, k2, y);
  State<N> k3 = f(next);
  axpy(next, 2 * h / 9, k1, y);
  axpy(next, h / 3, k2, next);
  axpy(next, 4 * h / 9, k3, next);
  State<N> k4 = f(next);
  double error = 0;
  for (size_t i = 0; i < N; ++i)
    error = hypot(error,
                  h * (-5 * k1[i] / 72 + k2[i] / 12 + k3[i] / 9 - k4[i] / 8));
  return {next, error};
}

template <size_t N, class System>
__host__ __device__ bool integrate(System f, State<N> &y, double end) {
  double t = 0, h = 0.5;
  int budget = 2000;
  do {
    bool last = t + h >= end && (h = end - t, true);
    auto [next, error] = attempt(f, y, h);
    if (error > 1e-4) {
      h /= 2;
      continue;
    }
    y = next;
    if (last)
      return true;
    t += h;
    if (error < 1e-5)
      h *= 1.5;
  } while (--budget);
  return false;
}

__global__ void predatorPrey(double *out, const double *in, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n)
    return;
  const double *rates = in + n;
  State<2> y{out[2 * i], out[2 * i + 1]};
  auto system = [rates,
                 death = rates[2] * rates[3]](const State<2> &s) -> State<2> {
    const auto &[prey, predators] = s;
    return {prey * (rates[0] - rates[1] * predators),
            predators * (prey - death)};
  };
  if (!integrate(system, y, 3 * in[i]))
    y = {};
  out[2 * i] = y.front();
  out[2 * i + 1] = y.back();
}

int main() {
  const int n = 12;
  return CHECK_KERNEL(predatorPrey, 1, 32, 0, 2 * n, n + 4, n);
}
