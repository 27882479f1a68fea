// Running out of memory throws an error that names the user's line. The caller
// can handle it, nothing leaks, and a smaller problem then succeeds. Snapshots
// that fill the device move to the host.

// RUN: %build-sim %s -o %t
// RUN: %run-sim CUCLAD_SIM_MEMORY_MB=8 %t | FileCheck %s

#include "check.h"

constexpr int N = 32, STEPS = 40;
constexpr size_t MB = 1 << 20;

__global__ void twist(double *u) {
  // Snapshots are of the whole buffer, as this index has no bounds to be found.
  const int i = int(threadIdx.x + 0.25);
  u[i] += 0.1 * sin(u[i]);
}

// Only the start of the buffer is used, to keep the simulation short.
double f(const double *x, size_t bytes) {
  double *u, y[N];
  // CHECK: shadow: cuclad: {{.*}}out-of-memory.cu:[[#@LINE+1]]: {{.*}}out of memory
  if (cudaMalloc(&u, bytes) != cudaSuccess)
    return -1;
  cudaMemcpy(u, x, sizeof(y), cudaMemcpyHostToDevice);
  for (int step = 0; step < STEPS; ++step)
    twist<<<1, N>>>(u);
  cudaMemcpy(y, u, sizeof(y), cudaMemcpyDeviceToHost);
  cudaFree(u);
  double sum = 0;
  for (int i = 0; i < N; ++i)
    sum += y[i] * y[i];
  return sum;
}

// Alone it has room for both buffers, so it must not take its way out.
double twice(const double *x) {
  double *u, *spare, y;
  cudaMalloc(&u, 3 * MB);
  cudaMemcpy(u, x, N * sizeof(double), cudaMemcpyHostToDevice);
  if (cudaMalloc(&spare, 3 * MB) == cudaSuccess)
    twist<<<1, N>>>(u);
  cudaMemcpy(&y, u, sizeof(y), cudaMemcpyDeviceToHost);
  cudaFree(u);
  cudaFree(spare);
  return y;
}

size_t freeBytes() {
  clad::release_memory();
  size_t free, total;
  cudaMemGetInfo(&free, &total);
  return free;
}

int main() {
  const check::Values x = check::uniform(N, 0.5, 1.5, 1);
  check::Values dx(N);
  auto gradient = clad::gradient(f, "x");
  const size_t before = freeBytes();
  auto runOut = [&](const char *name, size_t bytes) {
    try {
      gradient.execute(x.data(), bytes, dx.data());
      check::fail("the memory sufficed");
    } catch (const clad::Error &error) {
      std::printf("%s: %s\n", name, error.what());
      if (error.code() != cudaErrorMemoryAllocation)
        check::fail("wrong error code");
    }
    check::requireNoCudaError();
    if (freeBytes() != before)
      check::fail("memory leaked");
  };

  runOut("shadow", 5 * MB);

  // CHECK: relative error
  clad::set_memory_budget(1024 * MB);
  gradient.execute(x.data(), MB / 2, dx.data());
  if (!clad::last_call_memory().peakHostBytes)
    check::fail("the device had room");
  auto loss = [](const check::Values &at) { return f(at.data(), N * sizeof(double)); };
  check::compare<double>(loss, x, &dx);

  // CHECK: crowded out: {{.*}}the function's own allocation: out of memory
  try {
    clad::gradient(twice).execute(x.data(), dx.data());
  } catch (const clad::Error &error) {
    std::printf("crowded out: %s\n", error.what());
  }

  // The function's own allocation fails as it does in the original.
  // CHECK: own allocation: -1
  std::printf("own allocation: %g\n",
              gradient.execute(x.data(), 9 * MB, dx.data()));
  if (cudaGetLastError() != cudaErrorMemoryAllocation)
    check::fail("the function's own error was lost");

  // The default budget fits in the free memory.
  // CHECK: PASS
  clad::set_memory_budget(0);
  dx.assign(N, 0);
  gradient.execute(x.data(), MB / 2, dx.data());
  return check::compare<double>(loss, x, &dx);
}
