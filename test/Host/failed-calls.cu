// A call that fails is not reversed, and the function sees the statuses and the
// last errors that the original sees.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// RUN: %run CUCLAD_MEMORY_BUDGET=1K %t | FileCheck %s
// CHECK-COUNT-5: PASS

#include "state.h"

#include <utility>

constexpr size_t Bytes = N * sizeof(double), TooMuch = size_t(1) << 46;

std::vector<int> seen;
CLAD_NONDIFFERENTIABLE void see(cudaError_t status) { seen.push_back(status); }

template <class T>
__global__ void wave(T *v) { v[threadIdx.x] = sin(v[threadIdx.x]); }
__global__ void wave(int *v) { v[threadIdx.x] = 0; }

// Every other trip fails.
double copies(const double *x) {
  double *state = upload(x);
  for (int step = 0; step < 6; ++step) {
    const size_t pitch = step % 2 ? 8 : 32;
    wave<<<1, N>>>(state);
    see(cudaMemcpy2DAsync(state + step, pitch, x, 32, 16, 2, cudaMemcpyHostToDevice));
    see(cudaMemset2D(state + 16 + step, pitch, 0, 16, 2));
    see(cudaMemcpy(state + 30, x + step, 8, step % 2 ? cudaMemcpyKind(7) : cudaMemcpyHostToDevice));
    see(cudaPeekAtLastError());
  }
  see(cudaGetLastError());
  return sumAndFree(state);
}

// Good launches and bad ones, while the bad ones' error is pending.
double launches(const double *x) {
  double *state = upload(x);
  void *arguments[] = {&state};
  for (int step = 0; step < 8; ++step) {
    wave<<<step % 3 == 2, N>>>(state);
    see(cudaPeekAtLastError());
    see(cudaLaunchKernel(wave<double>, 1, step % 2 ? N : 2000, arguments, 0, nullptr));
  }
  see(cudaGetLastError());
  see(cudaGetLastError());
  return sumAndFree(state);
}

__global__ void count(int *steps) { ++*steps; }
__global__ void byCount(double *v, const int *steps) { v[threadIdx.x] += 0.1 * sin(v[threadIdx.x] * (1 + 0.1 * *steps)); }

// A launch without a derivative fails, so a replay must leave it out.
double inactiveLaunches(const double *x) {
  double *state = upload(x);
  int *steps;
  cudaMalloc(&steps, sizeof(int));
  cudaMemset(steps, 0, sizeof(int));
  for (int step = 0; step < 20; ++step) {
    count<<<step % 3 == 2, 1>>>(steps);
    byCount<<<1, N>>>(state, steps);
  }
  cudaFree(steps);
  see(cudaGetLastError());
  return sumAndFree(state);
}

__global__ void square(double *v) { v[threadIdx.x] *= v[threadIdx.x]; }

namespace clad::custom_derivatives {
__global__ void square_pullback(double *v, double *d_v) { d_v[threadIdx.x] *= 2 * v[threadIdx.x]; }
} // namespace clad::custom_derivatives

double launchesWithARule(const double *x) {
  double *state = upload(x);
  void *arguments[] = {&state};
  square<<<0, N>>>(state);
  see(cudaLaunchKernel(square, 1, N, arguments, 0, nullptr));
  see(cudaLaunchKernel(square, 0, N, arguments, 0, nullptr));
  see(cudaGetLastError());
  return sumAndFree(state);
}

// The caller finds the last error, too.
double allocations(const double *x) {
  double *state = upload(x), sum = 0;
  for (int step = 0; step < 4; ++step) {
    double *spare = nullptr;
    see(step < 2 ? cudaMalloc(&spare, step % 2 ? TooMuch : Bytes) : cudaMallocAsync(&spare, step % 2 ? TooMuch : Bytes, nullptr));
    double *work = spare ? spare : state, last;
    if (spare)
      cudaMemcpy(spare, state, Bytes, cudaMemcpyDeviceToDevice);
    wave<<<1, N>>>(work);
    cudaMemcpy(&last, work + step, sizeof(last), cudaMemcpyDeviceToHost);
    sum += last;
    see(cudaFree(spare));
  }
  return sum + sumAndFree(state);
}

template <class Gradient>
int compare(double (*f)(const double *), Gradient gradient) {
  const check::Values x = check::uniform(N, 0.5, 1.5, 1);
  check::Values d_x(N);
  seen.clear();
  f(x.data());
  see(cudaGetLastError());
  const std::vector<int> original = std::exchange(seen, {});
  gradient.execute(x.data(), d_x.data());
  see(cudaGetLastError());
  if (seen != original)
    check::fail("other statuses than the original's");
  if (std::count(seen.begin(), seen.end(), 0) == long(seen.size()))
    check::fail("nothing failed");
  auto loss = [&](const check::Values &at) {
    const double value = f(at.data());
    cudaGetLastError();
    return value;
  };
  return check::compare<double>(loss, x, &d_x);
}

#define COMPARE(f) compare(f, clad::gradient(f))

int main() { return COMPARE(copies) + COMPARE(launches) + COMPARE(inactiveLaunches) + COMPARE(launchesWithARule) + COMPARE(allocations); }
