// An exception passes through a gradient. Nothing leaks, destructors run once,
// and the gradient can be called again.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=2 CUCLAD_MEMORY_BUDGET=1 %t | FileCheck %s
// CHECK: caught: step 0
// CHECK-NEXT: caught: step 1
// CHECK-NEXT: caught: step 4
// CHECK: PASS

#include "check.h"

#include <memory>
#include <stdexcept>
#include <string>

constexpr int N = 32, STEPS = 5, NEVER = -1;
constexpr size_t BYTES = N * sizeof(double);

// The simulator reports leaked memory; this counts missed destructors.
int liveObjects = 0;

struct Buffer {
  Buffer() {
    cudaMalloc(&data, BYTES);
    ++liveObjects;
  }
  Buffer(const Buffer &) = delete;
  ~Buffer() {
    cudaFree(data);
    --liveObjects;
  }
  double *data;
};

struct Stream {
  Stream() {
    cudaStreamCreate(&handle);
    ++liveObjects;
  }
  Stream(const Stream &) = delete;
  ~Stream() {
    cudaStreamDestroy(handle);
    --liveObjects;
  }
  cudaStream_t handle;
};

__global__ void mix(double *out, const double *in) {
  out[threadIdx.x] = sin(in[threadIdx.x]) + 0.3 * in[(threadIdx.x + 1) % N];
}

void advance(Buffer &u, cudaStream_t stream, int step, int badStep) {
  Buffer scratch;
  mix<<<1, N, 0, stream>>>(scratch.data, u.data);
  if (step == badStep)
    throw std::runtime_error("step " + std::to_string(step));
  mix<<<1, N, 0, stream>>>(u.data, scratch.data);
}

double f(const double *x, int badStep) {
  Stream stream;
  Buffer u;
  std::vector<double> y(N);
  cudaMemcpy(u.data, x, BYTES, cudaMemcpyHostToDevice);
  std::vector<std::unique_ptr<Buffer>> history;
  for (int step = 0; step < STEPS; ++step) {
    history.push_back(std::make_unique<Buffer>());
    cudaMemcpy(history.back()->data, u.data, BYTES, cudaMemcpyDeviceToDevice);
    advance(u, stream.handle, step, badStep);
  }
  mix<<<1, N, 0, stream.handle>>>(u.data, history.back()->data);
  cudaMemcpy(y.data(), u.data, BYTES, cudaMemcpyDeviceToHost);
  double sum = 0;
  for (double value : y)
    sum += value * value;
  return sum;
}

int main() {
  const check::Values x = check::uniform(N, 0.5, 1.5, 1);
  auto gradient = clad::gradient(f, "x");
  check::Values dx(N);
  for (int badStep : {0, 1, STEPS - 1}) {
    try {
      gradient.execute(x.data(), badStep, dx.data());
      check::fail("nothing was thrown");
    } catch (const std::runtime_error &error) {
      std::printf("caught: %s\n", error.what());
    }
    check::requireNoCudaError();
    if (liveObjects != 0) {
      std::printf("%d objects are left\n", liveObjects);
      check::fail("each destructor must run once");
    }
  }

  dx.assign(N, 0);
  gradient.execute(x.data(), NEVER, dx.data());
  return check::compare<double>(
      [](const check::Values &at) { return f(at.data(), NEVER); }, x, &dx);
}
