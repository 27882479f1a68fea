// What a memory budget costs: the gradient of a long run of the heat workload,
// once within the budget and once with room for every state.
//
//   heat-budget [SIDE [STEPS [BUDGET_MB [REPEATS]]]]
//
// The defaults, 2048 2000 2048 3, keep 67 GB of states in the second run.

#include "clad/Differentiator/Differentiator.h"

#include "../workloads/heat.cuh"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <utility>
#include <vector>

// The workload's solve, with the number of steps as an argument.
void solveFor(T *out, const T *in, const T *par, int n, int steps) {
  size_t bytes = sizeof(T) * n * n;
  T *u = nullptr, *next = nullptr;
  cudaMalloc(&u, bytes);
  cudaMalloc(&next, bytes);
  cudaMemcpy(u, in, bytes, cudaMemcpyDeviceToDevice);
  for (int t = 0; t < steps; ++t) {
    step<<<dim3(n / 32, n / 8), dim3(32, 8)>>>(next, u, par, n);
    std::swap(u, next);
  }
  cudaMemcpy(out, u, bytes, cudaMemcpyDeviceToDevice);
  cudaFree(u);
  cudaFree(next);
}

void require(cudaError_t error) {
  if (error == cudaSuccess)
    return;
  std::fprintf(stderr, "CUDA error: %s\n", cudaGetErrorString(error));
  std::exit(1);
}

using Values = std::vector<T>;

Values uniform(size_t count, unsigned seed) {
  std::mt19937 generator(seed);
  std::uniform_real_distribution<T> distribution(0.5, 1.5);
  Values values(count);
  for (T &value : values)
    value = distribution(generator);
  return values;
}

struct Array {
  explicit Array(const Values &values) : size(values.size()) {
    require(cudaMalloc(&data, size * sizeof(T)));
    require(cudaMemcpy(data, values.data(), size * sizeof(T),
                       cudaMemcpyHostToDevice));
  }
  Array(const Array &) = delete;
  ~Array() { cudaFree(data); }
  Values read() const {
    Values values(size);
    require(cudaMemcpy(values.data(), data, size * sizeof(T),
                       cudaMemcpyDeviceToHost));
    return values;
  }

  size_t size;
  T *data = nullptr;
};

struct Result {
  double milliseconds = INFINITY;
  clad::MemoryUse memory;
  Values out, d_in, d_par;
};

// The best of `repeats` calls, after one that fills the pool.
Result measure(const char *name, int n, int steps, size_t budget, int repeats) {
  const size_t cells = size_t(n) * n;
  const Values zero(cells), seed = uniform(cells, 3);
  const Array in(uniform(cells, 1)), par(uniform(cells, 2));
  auto gradient = clad::gradient(solveFor, "out, in, par");
  clad::set_memory_budget(budget);

  Result result;
  for (int call = 0; call <= repeats; ++call) {
    const Array out(zero), d_out(seed), d_in(zero), d_par(zero);
    require(cudaDeviceSynchronize());
    const auto start = std::chrono::steady_clock::now();
    gradient.execute(out.data, in.data, par.data, n, steps, d_out.data,
                     d_in.data, d_par.data);
    require(cudaDeviceSynchronize());
    const std::chrono::duration<double, std::milli> elapsed =
        std::chrono::steady_clock::now() - start;
    if (call > 0)
      result.milliseconds = std::min(result.milliseconds, elapsed.count());
    if (call == repeats)
      result = {result.milliseconds, clad::last_call_memory(), out.read(),
                d_in.read(), d_par.read()};
  }
  clad::release_memory();

  constexpr double MB = 1 << 20;
  std::printf("%-12s %10.1f %10.1f %13.1f %10.1f %9zu\n", name, budget / MB,
              result.milliseconds, result.memory.peakSnapshotBytes / MB,
              result.memory.peakBytes / MB, result.memory.replayedOperations);
  std::fflush(stdout);
  return result;
}

// Relative to the size of `want`. NaN if either holds one, or both are zero.
double difference(const Values &got, const Values &want) {
  double error = 0, scale = 0;
  for (size_t i = 0; i < want.size(); ++i) {
    error += (got[i] - want[i]) * (got[i] - want[i]);
    scale += want[i] * want[i];
  }
  return std::sqrt(error / scale);
}

int argument(int argc, char **argv, int index, int fallback) {
  if (index >= argc)
    return fallback;
  char *end;
  const long value = std::strtol(argv[index], &end, 10);
  return *end || value < 0 || value > 1 << 20 ? 0 : int(value);
}

int main(int argc, char **argv) try {
  const int n = argument(argc, argv, 1, N);
  const int steps = argument(argc, argv, 2, 2000);
  const size_t budget = size_t(argument(argc, argv, 3, 2048)) << 20;
  const int repeats = argument(argc, argv, 4, 3);
  if (!n || n % 32 || n > 32768 || !steps || !budget || !repeats || argc > 5) {
    std::fprintf(stderr,
                 "usage: %s [SIDE [STEPS [BUDGET_MB [REPEATS]]]]\n"
                 "All are positive, and SIDE is a multiple of 32.\n",
                 argv[0]);
    return 2;
  }

  const size_t state = sizeof(T) * n * n;
  std::printf("%d x %d cells, %d steps, %.3g GB of states\n\n", n, n, steps,
              1e-9 * state * steps);
  std::printf("%-12s %10s %10s %13s %10s %9s\n", "", "budget MB", "ms",
              "snapshots MB", "peak MB", "replayed");
  const Result bounded = measure("bounded", n, steps, budget, repeats);
  const Result full =
      measure("every state", n, steps, state * (steps + 8), repeats);

  const double out = difference(bounded.out, full.out),
               d_in = difference(bounded.d_in, full.d_in),
               d_par = difference(bounded.d_par, full.d_par);
  std::printf("\ntime ratio %.2f\n", bounded.milliseconds / full.milliseconds);
  std::printf("relative differences: out %.1e, d_in %.1e, d_par %.1e\n", out,
              d_in, d_par);
  const char *fault = nullptr;
  if (!(out == 0 && d_in < 1e-10 && d_par < 1e-10))
    fault = "the gradients disagree";
  else if (bounded.memory.peakSnapshotBytes > budget)
    fault = "the gradients agree, but the snapshots exceeded the budget";
  else if (full.memory.replayedOperations)
    fault = "the gradients agree, but the second run did not keep every state";
  std::printf("%s %s\n", fault ? "FAIL" : "PASS",
              fault ? fault : "the gradients agree");
  return fault ? 1 : 0;
} catch (const clad::Error &error) {
  std::printf("FAIL %s\n", error.what());
  return 1;
}
