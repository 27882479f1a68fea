// Bratu's problem by Newton's method on ever finer meshes. Kernels give the
// Jacobian, and the host solves it in vectors that it resizes and swaps.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: [info] 15 points
// CHECK: PASS

#include "check.h"

#include <iostream>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>

constexpr int MODES = 4;

namespace util {

class Logger {
public:
  void info(const std::string &message) {
    if (++seen[message] == 1)
      std::cout << "[info] " + message + "\n";
  }

private:
  std::map<std::string, int> seen;
};

Logger &logger() {
  static Logger instance;
  return instance;
}

// Grows on demand, and loses its contents when it does.
template <class T>
class Workspace {
public:
  Workspace() = default;
  Workspace(const Workspace &) = delete;
  ~Workspace() { cudaFree(memory); }

  T *reserve(size_t count) {
    if (count > capacity) {
      cudaFree(memory);
      cudaMalloc(&memory, count * sizeof(T));
      capacity = count;
    }
    return static_cast<T *>(memory);
  }

private:
  void *memory = nullptr;
  size_t capacity = 0;
};

} // namespace util

struct Row {
  double diagonal, residual;
};

struct Source {
  double lambda, amplitude[MODES];
};

__global__ void linearise(Row *rows, const double *u, Source source, int n) {
  const int i = threadIdx.x;
  const double h = 1.0 / (n + 1);
  double load = 0;
  for (int m = 0; m < MODES; ++m)
    load += source.amplitude[m] * sinpi((m + 1) * (i + 1) * h);
  const double reaction = source.lambda * exp(u[i]);
  const double left = i > 0 ? u[i - 1] : 0, right = i < n - 1 ? u[i + 1] : 0;
  rows[i] = {2 - h * h * reaction,
             2 * u[i] - left - right - h * h * (reaction + load)};
}

// The Thomas algorithm, for off-diagonals of -1.
std::vector<double> solveTridiagonal(std::vector<Row> rows) {
  const int n = static_cast<int>(rows.size());
  for (int i = 1; i < n; ++i) {
    rows[i].diagonal -= 1 / rows[i - 1].diagonal;
    rows[i].residual += rows[i - 1].residual / rows[i - 1].diagonal;
  }
  std::vector<double> solution(n);
  solution.back() = rows.back().residual / rows.back().diagonal;
  for (int i = n - 2; i >= 0; --i)
    solution[i] = (rows[i].residual + solution[i + 1]) / rows[i].diagonal;
  return solution;
}

class Bratu {
public:
  explicit Bratu(const Source &source) : source(source), u(3, 0.0) {}

  // The number of iterations, if they converge.
  std::optional<int> newton() {
    const size_t n = u.size();
    double *d_u = state.reserve(n);
    Row *d_rows = jacobian.reserve(n);
    rows.resize(n);
    for (int iteration = 1; iteration <= 20; ++iteration) {
      cudaMemcpy(d_u, &u[0], n * sizeof(double), cudaMemcpyHostToDevice);
      linearise<<<1, n>>>(d_rows, d_u, source, n);
      cudaMemcpy(rows.data(), d_rows, n * sizeof(Row), cudaMemcpyDeviceToHost);
      const auto update = solveTridiagonal(rows);
      std::transform(u.begin(), u.end(), update.begin(), u.begin(),
                     [](double value, double step) { return value - step; });
      double largest = 0;
      for (double step : update)
        largest = std::max(largest, std::abs(step));
      if (largest < 1e-12)
        return iteration;
    }
    return std::nullopt;
  }

  void refine() {
    std::vector<double> fine;
    double previous = 0;
    for (double value : u) {
      fine.push_back(0.5 * (previous + value));
      fine.push_back(value);
      previous = value;
    }
    fine.push_back(0.5 * previous);
    u.swap(fine);
  }

  const std::vector<double> &solution() const { return u; }

private:
  Source source;
  std::vector<double> u;
  std::vector<Row> rows;
  util::Workspace<double> state;
  util::Workspace<Row> jacobian;
};

double f(const double *x) {
  Source source{x[0], {}};
  std::copy(x + 1, x + 1 + MODES, source.amplitude);
  const auto problem = std::make_unique<Bratu>(source);
  for (int level = 0; level < 3; ++level) {
    if (level > 0)
      problem->refine();
    if (!problem->newton()) {
      std::cerr << "Newton's method diverged on level " << level << std::endl;
      std::exit(2);
    }
    util::logger().info(std::to_string(problem->solution().size()) + " points");
  }
  const auto &u = problem->solution();
  return *std::max_element(u.begin(), u.end()) + u.front() * u.back();
}

int main() { return CHECK_HOST(f, MODES + 1); }
