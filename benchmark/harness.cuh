// What the programs in applications, rewrites and launch share. Each takes
// --small, for a size that the simulator can run.
#pragma once

#include "clad/Differentiator/Differentiator.h"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>

namespace bench {

inline bool small = false;
inline int failures = 0;

inline void require(cudaError_t error) {
  if (error == cudaSuccess)
    return;
  std::printf("FAIL %s\n", cudaGetErrorString(error));
  std::exit(1);
}

/// Runs a program's measurements, and returns its exit status.
inline int run(int argc, char **argv, void (*measure)()) try {
  small = argc == 2 && std::strcmp(argv[1], "--small") == 0;
  if (argc > 1 && !small) {
    std::fprintf(stderr, "usage: %s [--small]\n", argv[0]);
    return 2;
  }
  measure();
  std::puts(failures ? "FAIL" : "PASS");
  return failures != 0;
} catch (const clad::Error &error) {
  std::printf("FAIL %s\n", error.what());
  return 1;
}

inline std::string format(const char *pattern, double value) {
  char text[64];
  std::snprintf(text, sizeof text, pattern, value);
  return text;
}

inline std::string verdict(double error, double tolerance) {
  const bool passed = error <= tolerance;
  failures += !passed;
  return format(passed ? "PASS: error %.1e" : "FAIL: error %.1e", error);
}

/// Prints a row of the table of tools/dev bench.
inline void report(const std::string &name, double baselineMs,
                   double generatedMs, const char *against,
                   const std::string &result) {
  std::printf("row|%s|-|%.4g ms|%.4g ms|%.2f|%s|%s\n", name.c_str(), baselineMs,
              generatedMs, generatedMs / baselineMs, against, result.c_str());
  std::fflush(stdout);
}

/// Prints a row that has no times.
inline void report(const std::string &name, const char *against,
                   const std::string &result) {
  std::printf("row|%s|-|-|-|-|%s|%s\n", name.c_str(), against, result.c_str());
  std::fflush(stdout);
}

constexpr int blocksFor(int threads, int block) {
  return (threads + block - 1) / block;
}

/// Element i of a random sequence in [0, 1).
__host__ __device__ inline double uniform(size_t i, unsigned long long seed) {
  unsigned long long bits = (i + (seed << 40)) * 0x9E3779B97F4A7C15ULL;
  bits = (bits ^ (bits >> 31)) * 0xBF58476D1CE4E5B9ULL;
  return double((bits ^ (bits >> 29)) >> 41) / double(1 << 23);
}

template <class V>
__global__ void fill(V *values, size_t n, int seed, double low, double width) {
  for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < n;
       i += gridDim.x * blockDim.x)
    values[i] = V(low + width * uniform(i, seed));
}

template <class V> struct Buffer {
  explicit Buffer(size_t n) : size(n) {
    require(cudaMalloc(&data, n * sizeof(V)));
  }
  explicit Buffer(const std::vector<V> &values) : Buffer(values.size()) {
    write(values);
  }
  Buffer(const Buffer &) = delete;
  ~Buffer() { cudaFree(data); }

  void randomize(int seed, double low, double width) const {
    fill<<<small ? 1 : 1024, 256>>>(data, size, seed, low, width);
  }
  void write(const std::vector<V> &values) const {
    require(cudaMemcpy(data, values.data(), size * sizeof(V),
                       cudaMemcpyHostToDevice));
  }
  std::vector<V> read() const {
    require(cudaGetLastError());
    require(cudaDeviceSynchronize());
    std::vector<V> values(size);
    require(cudaMemcpy(values.data(), data, size * sizeof(V),
                       cudaMemcpyDeviceToHost));
    return values;
  }

  size_t size;
  V *data = nullptr;
};

/// Infinite if either holds a NaN.
template <class V>
double relativeError(const std::vector<V> &got, const std::vector<V> &want) {
  double error = 0, norm = 0;
  for (size_t i = 0; i < want.size(); ++i) {
    error += (double(got[i]) - want[i]) * (double(got[i]) - want[i]);
    norm += double(want[i]) * want[i];
  }
  if (std::isnan(error))
    return INFINITY;
  return error == 0 ? 0 : std::sqrt(error / norm);
}

/// A kernel's output, input and parameters, and their adjoints. The inputs are
/// those of workloads/run.cu.
template <class V> struct Arrays {
  using Results = std::vector<std::vector<V>>;

  Arrays(size_t outputs, size_t inputs, size_t parameters)
      : out(outputs), in(inputs), par(parameters), dOut(outputs), dIn(inputs),
        dPar(parameters) {
    in.randomize(1, 0.5, 1);
    par.randomize(2, 0.5, 1);
    reset();
  }

  /// Restores all that a gradient writes, and waits for that.
  void reset() const {
    enqueueReset();
    require(cudaDeviceSynchronize());
  }

  Results results() const {
    Results all;
    for (const Buffer<V> *buffer : {&out, &dOut, &dIn, &dPar})
      all.push_back(buffer->read());
    return all;
  }

  /// The worst of the four results' relative errors.
  double errorAgainst(const Results &want) const {
    const Results got = results();
    double worst = 0;
    for (size_t i = 0; i < want.size(); ++i)
      worst = std::max(worst, relativeError(got[i], want[i]));
    return worst;
  }

  /// Median milliseconds after one warm-up; slow work gets fewer runs. Leaves
  /// the results of one run.
  template <class Work> double time(const Work &work) const {
    cudaEvent_t start, stop;
    require(cudaEventCreate(&start));
    require(cudaEventCreate(&stop));
    std::vector<float> times;
    while (times.size() < 2 ||
           (!small && times.size() < 12 && times.back() < 500)) {
      enqueueReset();
      require(cudaEventRecord(start));
      work();
      require(cudaEventRecord(stop));
      require(cudaDeviceSynchronize());
      require(cudaGetLastError());
      require(cudaEventElapsedTime(&times.emplace_back(), start, stop));
    }
    cudaEventDestroy(start);
    cudaEventDestroy(stop);
    std::sort(times.begin() + 1, times.end());
    return times[(times.size() + 1) / 2];
  }

  Buffer<V> out, in, par, dOut, dIn, dPar;

private:
  void enqueueReset() const {
    out.randomize(3, 0, 1);
    dOut.randomize(4, -0.5, 1.5);
    dIn.randomize(5, 0, 1e-3);
    dPar.randomize(6, 0, 1e-3);
  }
};

} // namespace bench
