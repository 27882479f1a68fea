// Host threads that need different stacks never lower the limit for each other.
// REQUIRES: cuda
// RUN: %build-sim --no-plugin %s -Wl,--wrap=cudaDeviceSetLimit -pthread -o %t
// RUN: %run-sim %t | FileCheck %s
// CHECK: PASS

#include "Inputs/expect.h"

#include <future>

constexpr unsigned Small = 4096, Large = 16384;
__device__ clad::KernelNeeds smallNeeds = {0, {}, {}, 0, 0, false, {}, false, Small};
__device__ clad::KernelNeeds largeNeeds = {0, {}, {}, 0, 0, false, {}, false, Large};

__global__ void idle() {}

void launch(const void *needs) {
  clad::KernelPlan plan("idle", (const void *)idle, (const void *)idle, needs);
  clad::KernelLaunch l(plan, {dim3(1), dim3(32)}, {});
  idle<<<l.grid(), l.block()>>>();
  l.finish();
}

std::future<void> other;

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's names.
extern "C" cudaError_t __real_cudaDeviceSetLimit(cudaLimit, size_t);

// Gives a second thread the chance to come between the first one's read and write.
extern "C" cudaError_t __wrap_cudaDeviceSetLimit(cudaLimit limit, size_t bytes) {
  if (bytes < Large) {
    other = std::async(std::launch::async, launch, &largeNeeds);
    other.wait_for(std::chrono::seconds(1));
  }
  return __real_cudaDeviceSetLimit(limit, bytes);
}
// NOLINTEND(bugprone-reserved-identifier)

int main() {
  launch(&smallNeeds);
  other.get();
  size_t limit = 0;
  cudaDeviceGetLimit(&limit, cudaLimitStackSize);
  std::puts(limit >= Large ? "PASS" : "FAIL the limit was lowered");
}
