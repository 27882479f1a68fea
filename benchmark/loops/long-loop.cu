// What a long loop costs: the gradient of a kernel in which each thread runs a
// nonlinear recurrence, at two lengths that are known only at run time.
//
//   long-loop [THREADS [SHORT_STEPS [LONG_STEPS [REPEATS]]]]
//
// The defaults are 1000000 10000 100000 3. The gradient must take at most 1 GB
// of device memory, and its time may grow at most twice as fast as the steps.

#include "clad/Differentiator/Differentiator.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <vector>

constexpr int BlockSize = 256;
constexpr double MaxBytes = 1e9;
// Any number of steps covers this time, so derivatives keep their size.
constexpr double Duration = 10;

// A pendulum for each thread, released from rest.
__global__ void swing(double *out, const double *start, const double *stiffness,
                      int n, int steps) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n)
    return;
  double dt = Duration / steps, k = stiffness[i];
  double angle = start[i], velocity = 0;
  for (int t = 0; t < steps; ++t) {
    velocity -= dt * k * sin(angle);
    angle += dt * velocity;
  }
  out[i] = angle;
}

// The final angle's derivative along (d_angle, d_k), by forward mode.
double reference(double angle, double k, int steps, double d_angle,
                 double d_k) {
  const double dt = Duration / steps;
  double velocity = 0, d_velocity = 0;
  for (int t = 0; t < steps; ++t) {
    d_velocity -= dt * (d_k * std::sin(angle) + k * std::cos(angle) * d_angle);
    velocity -= dt * k * std::sin(angle);
    d_angle += dt * d_velocity;
    angle += dt * velocity;
  }
  return d_angle;
}

void require(cudaError_t error) {
  if (error == cudaSuccess)
    return;
  std::printf("FAIL %s\n", cudaGetErrorString(error));
  std::exit(1);
}

using Values = std::vector<double>;

Values ramp(int n, double from, double to) {
  Values values(n);
  for (int i = 0; i < n; ++i)
    values[i] = from + (to - from) * i / n;
  return values;
}

struct Array {
  explicit Array(const Values &values) {
    require(cudaMalloc(&data, values.size() * sizeof(double)));
    write(values);
  }
  Array(const Array &) = delete;
  ~Array() { cudaFree(data); }
  void write(const Values &values) const {
    require(cudaMemcpy(data, values.data(), values.size() * sizeof(double),
                       cudaMemcpyHostToDevice));
  }
  double operator[](int i) const {
    double value = 0;
    require(cudaMemcpy(&value, data + i, sizeof value, cudaMemcpyDeviceToHost));
    return value;
  }

  double *data = nullptr;
};

template <class Launch> double milliseconds(Launch launch) {
  require(cudaDeviceSynchronize());
  const auto start = std::chrono::steady_clock::now();
  launch();
  require(cudaGetLastError());
  require(cudaDeviceSynchronize());
  const auto elapsed = std::chrono::steady_clock::now() - start;
  return std::chrono::duration<double, std::milli>(elapsed).count();
}

double freeBytes() {
  size_t available = 0, total = 0;
  require(cudaMemGetInfo(&available, &total));
  return double(available);
}

struct Result {
  double original = INFINITY, gradient = INFINITY, bytes = 0, error = 0;
};

// Owns every buffer from the start, so that none counts against the gradient.
class Pendulums {
public:
  explicit Pendulums(int n)
      : n(n), blocks((n + BlockSize - 1) / BlockSize), zeros(n), ones(n, 1.0),
        start(ramp(n, 0.2, 2)), stiffness(ramp(n, 1.5, 0.5)), out(zeros),
        d_out(zeros), d_start(zeros), d_stiffness(zeros) {
    // What the driver takes at the first launch is not the gradient's either.
    timeOriginal(1);
    freeAtStart = freeBytes();
  }

  // The best of `repeats` calls, after a short one that loads the kernels.
  Result measure(int steps, int repeats) const {
    timeGradient(1);
    Result result;
    for (int call = 0; call < repeats; ++call) {
      result.original = std::min(result.original, timeOriginal(steps));
      result.gradient = std::min(result.gradient, timeGradient(steps));
      // This includes the local memory that the driver reserves and keeps.
      result.bytes = std::max(result.bytes, freeAtStart - freeBytes());
    }
    result.error = error(steps);
    std::printf("%9d %12.1f %12.1f %9.2f %10.1f %9.1e\n", steps,
                result.original, result.gradient,
                result.gradient / result.original, result.bytes / 1e6,
                result.error);
    std::fflush(stdout);
    return result;
  }

private:
  double timeOriginal(int steps) const {
    return milliseconds([&] {
      swing<<<blocks, BlockSize>>>(out.data, start.data, stiffness.data, n,
                                   steps);
    });
  }

  double timeGradient(int steps) const {
    d_out.write(ones);
    d_start.write(zeros);
    d_stiffness.write(zeros);
    auto gradient = clad::gradient(swing, "out, start, stiffness");
    return milliseconds([&] {
      gradient.execute_kernel(blocks, BlockSize, out.data, start.data,
                              stiffness.data, n, steps, d_out.data,
                              d_start.data, d_stiffness.data);
    });
  }

  // Over a few threads, relative to the reference. NaN if an adjoint is.
  double error(int steps) const {
    double difference = 0, scale = 0;
    for (int i : {0, n / 7, n / 3, n / 2, n - 1}) {
      const double byStart = reference(start[i], stiffness[i], steps, 1, 0);
      const double byStiffness = reference(start[i], stiffness[i], steps, 0, 1);
      difference +=
          std::hypot(d_start[i] - byStart, d_stiffness[i] - byStiffness);
      scale += std::hypot(byStart, byStiffness);
    }
    return difference / scale;
  }

  int n, blocks;
  Values zeros, ones;
  Array start, stiffness, out, d_out, d_start, d_stiffness;
  double freeAtStart = 0;
};

int argument(int argc, char **argv, int index, int fallback) {
  if (index >= argc)
    return fallback;
  char *end = nullptr;
  const long value = std::strtol(argv[index], &end, 10);
  return *end || value < 0 || value > 1 << 30 ? 0 : int(value);
}

int main(int argc, char **argv) try {
  const int threads = argument(argc, argv, 1, 1000000);
  const int shortSteps = argument(argc, argv, 2, 10000);
  const int longSteps = argument(argc, argv, 3, 100000);
  const int repeats = argument(argc, argv, 4, 3);
  if (!threads || !shortSteps || longSteps <= shortSteps || !repeats ||
      argc > 5) {
    std::fprintf(stderr,
                 "usage: %s [THREADS [SHORT_STEPS [LONG_STEPS [REPEATS]]]]\n"
                 "All are positive, and LONG_STEPS exceeds SHORT_STEPS.\n",
                 argv[0]);
    return 2;
  }

  const Pendulums pendulums(threads);
  std::printf("%d threads\n\n%9s %12s %12s %9s %10s %9s\n", threads, "steps",
              "original ms", "gradient ms", "ratio", "memory MB", "error");
  const Result shorter = pendulums.measure(shortSteps, repeats);
  const Result longer = pendulums.measure(longSteps, repeats);

  const double length = double(longSteps) / shortSteps;
  const double growth = longer.gradient / shorter.gradient;
  std::printf("\n%.3g times the steps take %.2f times as long in the original, "
              "and %.2f in the gradient\n",
              length, longer.original / shorter.original, growth);

  const char *fault = nullptr;
  if (!(shorter.error < 1e-8 && longer.error < 1e-8))
    fault = "the gradient disagrees with the reference";
  else if (std::max(shorter.bytes, longer.bytes) > MaxBytes)
    fault = "the gradient is right, but took more than 1 GB";
  else if (growth > 2 * length)
    fault = "the gradient is right, but its time grows too fast";
  std::printf("%s %s\n", fault ? "FAIL" : "PASS",
              fault ? fault : "the gradient is right, and within its bounds");
  return fault ? 1 : 0;
} catch (const clad::Error &error) {
  std::printf("FAIL %s\n", error.what());
  return 1;
}
