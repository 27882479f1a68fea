// A gradient leaves the current device as the original does, and runs each
// pullback on the device of its launch.

// RUN: %build-sim %s -o %t
// RUN: %run-sim CUCLAD_SIM_DEVICES=1 %t | FileCheck %s
// RUN: %run-sim CUCLAD_SIM_DEVICES=2 CUCLAD_SIM_SEED=1 %t | FileCheck %s
// RUN: %run-sim CUCLAD_SIM_DEVICES=4 CUCLAD_MEMORY_BUDGET=1 %t | FileCheck %s
// RUN: %run-sim CUCLAD_SIM_DEVICES=4 CUCLAD_SIM_TRACE=1 %t 2>&1 | FileCheck %s --check-prefix=TRACE
// CHECK-NOT: FAIL
// CHECK: every device is right

// TRACE: cudaLaunchKernel device=2 {{.*}}twist_pullback
// TRACE: cudaLaunchKernel device=1 {{.*}}twist_pullback
// TRACE: cudaLaunchKernel device=0 {{.*}}twist_pullback

#include "check.h"

constexpr int N = 16, HOPS = 3;
constexpr size_t BYTES = N * sizeof(double);

__global__ void twist(double *u) { u[threadIdx.x] *= cos(u[threadIdx.x]); }

int currentDevice() {
  int device;
  cudaGetDevice(&device);
  return device;
}

// Starts on the caller's device, and passes the data on from each to the next.
double relay(const double *x, int devices, bool goBack) {
  const int first = currentDevice();
  int device = first;
  double *u, y[N];
  cudaMalloc(&u, BYTES);
  cudaMemcpy(u, x, BYTES, cudaMemcpyHostToDevice);
  for (int hop = 0; hop < HOPS; ++hop) {
    twist<<<1, N>>>(u);
    const int next = (device + 1) % devices;
    double *moved;
    cudaSetDevice(next);
    cudaMalloc(&moved, BYTES);
    cudaMemcpyPeer(moved, next, u, device, BYTES);
    cudaDeviceSynchronize();
    cudaFree(u);
    u = moved;
    device = next;
  }
  cudaMemcpy(y, u, BYTES, cudaMemcpyDeviceToHost);
  cudaFree(u);
  if (goBack)
    cudaSetDevice(first);
  double sum = 0;
  for (int i = 0; i < N; ++i)
    sum += y[i];
  return sum;
}

int main() {
  int devices;
  cudaGetDeviceCount(&devices);
  const check::Values x = check::uniform(N, 0.5, 1.5, 1);
  auto gradient = clad::gradient(relay, "x");
  for (int first = 0; first < devices; ++first)
    for (bool goBack : {false, true}) {
      cudaSetDevice(first);
      const double value = relay(x.data(), devices, goBack);
      const int last = currentDevice();

      cudaSetDevice(first);
      check::Values dx(N);
      if (gradient.execute(x.data(), devices, goBack, dx.data()) != value)
        check::fail("wrong value");
      if (currentDevice() != last)
        check::fail("the gradient ends on another device");
      clad::release_memory();
      if (currentDevice() != last)
        check::fail("release_memory changes the device");
      check::compare<double>(
          [&](const check::Values &at) { return relay(at.data(), 1, true); }, x,
          &dx);
    }
  std::puts("every device is right");
}
