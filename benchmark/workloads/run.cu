// Times one workload three ways: the original, its reference adjoint and the
// generated gradient. The last two both compute the value and the gradient, and
// must agree.
//
// tools/dev bench builds this with -DWORKLOAD='"stencil.cuh"' and so on. With
// -DNO_PLUGIN it times only the first two.
#ifndef NO_PLUGIN
#include "clad/Differentiator/Differentiator.h"
#endif

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <vector>

#define REFERENCE
#include "common.cuh"
#include WORKLOAD

void require(cudaError_t error) {
  if (error == cudaSuccess)
    return;
  std::printf("%-14s FAIL %s\n", WORKLOAD, cudaGetErrorString(error));
  std::exit(1);
}

__global__ void fill(T *values, size_t n, unsigned long long seed, double low,
                     double width) {
  for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < n;
       i += gridDim.x * blockDim.x) {
    unsigned long long bits = (i + (seed << 40)) * 0x9E3779B97F4A7C15ULL;
    bits = (bits ^ (bits >> 31)) * 0xBF58476D1CE4E5B9ULL;
    values[i] =
        T(low + width * double((bits ^ (bits >> 29)) >> 41) / double(1 << 23));
  }
}

struct Buffer {
  T *data = nullptr;
  size_t size;
  explicit Buffer(size_t n) : size(n) {
    require(cudaMalloc(&data, n * sizeof(T)));
  }
  void reset(int seed, double low, double width) {
    fill<<<SIZE(1024, 4), 256>>>(data, size, seed, low, width);
  }
  std::vector<T> read() const {
    std::vector<T> host(size);
    require(cudaMemcpy(host.data(), data, size * sizeof(T),
                       cudaMemcpyDeviceToHost));
    return host;
  }
};

double relativeError(const std::vector<T> &got, const std::vector<T> &want) {
  double error = 0, norm = 0;
  for (size_t i = 0; i < got.size(); ++i) {
    error += (double(got[i]) - want[i]) * (double(got[i]) - want[i]);
    norm += double(want[i]) * want[i];
  }
  return std::sqrt(error / std::max(norm, 1.0));
}

int main() {
  Buffer out(nOut), in(nIn), par(nPar), dOut(nOut), dIn(nIn), dPar(nPar);
  in.reset(1, 0.5, 1);
  par.reset(2, 0.5, 1);

  // Median milliseconds after one warm-up; slow candidates get fewer runs.
  auto time = [&](auto work) {
    cudaEvent_t start, stop;
    cudaEventCreate(&start);
    cudaEventCreate(&stop);
    std::vector<float> times;
    for (int run = 0; run < SIZE(12, 2) && (run < 2 || times.back() < 500);
         ++run) {
      out.reset(3, 0, 1), dOut.reset(4, -0.5, 1.5), dIn.reset(5, 0, 1e-3),
          dPar.reset(6, 0, 1e-3);
      cudaEventRecord(start);
      work();
      cudaEventRecord(stop);
      require(cudaDeviceSynchronize());
      require(cudaGetLastError());
      times.emplace_back();
      cudaEventElapsedTime(&times.back(), start, stop);
    }
    std::sort(times.begin() + 1, times.end());
    return times[(times.size() + 1) / 2];
  };

#ifdef HOST_WORKLOAD
  float original = time([&] { solve(out.data, in.data, par.data, N); });
#else
  float original =
      time([&] { kernel<<<grid, block>>>(out.data, in.data, par.data, N); });
#endif
  float best = time([&] {
    reference(out.data, in.data, par.data, dOut.data, dIn.data, dPar.data);
  });
  std::printf("%-14s original %.3f ms, reference %.3f ms (%.2fx)\n", WORKLOAD,
              original, best, best / original);

#ifndef NO_PLUGIN
  const std::vector<T> want[] = {out.read(), dOut.read(), dIn.read(),
                                 dPar.read()};
#ifdef HOST_WORKLOAD
  auto gradient = clad::gradient(solve, "out, in, par");
  float generated = time([&] {
    gradient.execute(out.data, in.data, par.data, N, dOut.data, dIn.data,
                     dPar.data);
  });
#else
  auto gradient = clad::gradient(kernel, "out, in, par");
  float generated = time([&] {
    gradient.execute_kernel(grid, block, out.data, in.data, par.data, N,
                            dOut.data, dIn.data, dPar.data);
  });
#endif
  const double errors[] = {
      relativeError(out.read(), want[0]), relativeError(dOut.read(), want[1]),
      relativeError(dIn.read(), want[2]), relativeError(dPar.read(), want[3])};
  bool agrees = std::all_of(errors, errors + 4, [](double e) {
    return e < (sizeof(T) == 8 ? 1e-9 : 2e-3);
  });
  std::printf("%-14s generated %.3f ms, %.2fx the original, %.2fx the "
              "reference, errors %.0e %.0e %.0e %.0e %s\n",
              WORKLOAD, generated, generated / original, generated / best,
              errors[0], errors[1], errors[2], errors[3],
              agrees ? "PASS" : "FAIL");
  return !agrees;
#endif
}
