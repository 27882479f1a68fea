// One kernel with its pullback, and both sweeps of its launch.
#pragma once

#include "expect.h"

constexpr int N = 64;
constexpr size_t Bytes = N * sizeof(double);

// Nonlinear in the old `out` too, so a wrong snapshot of either buffer shows.
// `in` may be `out`.
__global__ void mix(double *out, const double *in, double a, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n)
    out[i] = 0.7 * sin(out[i]) + a * cos(in[i]);
}

// The general variant redoes the store, and so needs a copy of `out`.
template <bool Fast>
__global__ void mixPullback(double *out, const double *in, double a, int n, double *d_out,
                            double *d_in, double *d_a, clad::KernelContext) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  double sum = 0;
  if (i < n) {
    const double old = out[i], x = in[i], seed = clad::take(&d_out[i]);
    if (!Fast)
      out[i] = 0.7 * sin(old) + a * cos(x);
    d_out[i] += 0.7 * cos(old) * seed;
    if (d_in)
      d_in[i] -= a * sin(x) * seed;
    sum = cos(x) * seed;
  }
  if (d_a)
    clad::block_add(d_a, sum);
}

__device__ clad::KernelNeeds mixNeeds = {1, {3, 3}, {0, 1}, 0b110110, 0, false, {false, false}, false, 0};

inline clad::KernelPlan &mixPlan() {
  static clad::KernelPlan plan("mix", (const void *)mixPullback<true>,
                               (const void *)mixPullback<false>, (const void *)&mixNeeds);
  return plan;
}

inline void forward(clad::Run &run, double *out, double *d_out, const double *in,
                    const double *d_in, double a, cudaStream_t stream = nullptr, int n = N) {
  const unsigned blocks = (n + 31) / 32;
  run.launch(mixPlan(), {blocks, 32, 0, stream}, {{out, d_out}, {in, d_in}}, "user.cu:12",
             [=](const clad::LaunchConfig &config) { return config.launch(mix, out, in, a, n); });
}

// Returns whether the fast variant ran.
inline bool reverse(clad::Run &run, double a, double *d_a = nullptr, int n = N) {
  clad::Pullback p(run);
  if (p.fast() || p.general()) {
    auto kernel = p.fast() ? mixPullback<true> : mixPullback<false>;
    p.start(kernel, p.primal<double>(0), p.primal<const double>(1), a, n, p.adjoint<double>(0),
            p.adjoint<double>(1), d_a ? p.sum<double>(0) : nullptr);
  }
  p.finish();
  if (d_a)
    *d_a += p.result<double>(0);
  return p.fast();
}

using Values = std::vector<double>;

inline Values ramp(size_t n, double start, double step) {
  Values values(n);
  for (size_t i = 0; i < n; ++i)
    values[i] = start + step * double(i % 97);
  return values;
}

// `f(x, d_x)` returns a loss and adds its gradient to d_x. This compares that with
// a central difference.
template <class F>
void checkGradient(size_t n, F f) {
  constexpr double h = 1e-6;
  const Values x = ramp(n, 0.3, 0.011), direction = ramp(n, 1, -0.013);
  Values d_x(n, 0.25), unused(n), up = x, down = x;
  f(x.data(), d_x.data());
  double slope = 0;
  for (size_t i = 0; i < n; ++i) {
    slope += (d_x[i] - 0.25) * direction[i];
    up[i] += h * direction[i];
    down[i] -= h * direction[i];
  }
  const double rise = f(up.data(), unused.data()) - f(down.data(), unused.data());
  EXPECT(std::fabs(slope) > 1e-3);
  EXPECT(near(slope, rise / (2 * h), 1e-6));
}

// The loss of all the tests. It also seeds d_y.
inline double halfSquares(const double *y, double *d_y, int n = N) {
  double sum = 0;
  for (int i = 0; i < n; ++i) {
    sum += y[i] * y[i] / 2;
    d_y[i] += y[i];
  }
  return sum;
}

// A device buffer that the function allocates, and its shadow.
struct Pair {
  double *p = nullptr, *d = nullptr;
  explicit Pair(clad::Run &run, size_t bytes = Bytes) {
    if (const cudaError_t code = run.cudaMalloc(&p, bytes))
      throw clad::Error(clad::ErrorId::OutOfMemory, "cudaMalloc", code);
    d = run.shadow(p);
  }
};

using clad::custom_derivatives::cudaMemcpy2D_pullback;
using clad::custom_derivatives::cudaMemcpy3D_pullback;
using clad::custom_derivatives::cudaMemcpy_pullback;
using clad::custom_derivatives::cudaMemcpyAsync_pullback;
using clad::custom_derivatives::cudaMemcpyPeerAsync_pullback;
using clad::custom_derivatives::cudaMemset3D_pullback;
using clad::custom_derivatives::cudaMemset_pullback;
using clad::custom_derivatives::cudaMemsetAsync_pullback;
using clad::custom_derivatives::memcpy_pullback;
constexpr cudaMemcpyKind Up = cudaMemcpyHostToDevice, Down = cudaMemcpyDeviceToHost,
                         Across = cudaMemcpyDeviceToDevice;
