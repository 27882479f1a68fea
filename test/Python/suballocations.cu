// PyTorch cuts its tensors out of large allocations. A gradient that is told of
// them copies no more than it needs, and leaves their neighbours alone.

// REQUIRES: cuda
// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s

#include "check.h"

constexpr int N = 32, STEPS = 40, ARENA = 1 << 14;
constexpr size_t BYTES = N * sizeof(double);

// The input is given by its end, which is in no buffer.
__global__ void advance(double *next, const double *end) {
  const double *u = end - N;
  next[threadIdx.x] = u[threadIdx.x] + 0.1 * sin(u[(threadIdx.x + 1) % N]);
}

void solve(double *u, double *scratch) {
  for (int step = 0; step < STEPS; step += 2) {
    advance<<<1, N>>>(scratch, u + N);
    advance<<<1, N>>>(u, scratch + N);
  }
}

int main() {
  const check::Values x = check::uniform(N, 0.5, 1.5, 1),
                      seed = check::uniform(N, -1, 1, 2), zeros(ARENA);
  check::DeviceArray<double> arena(zeros.data(), ARENA);
  double *u = arena.data + 2 * N, *scratch = u + 2 * N, *d_u = scratch + 2 * N;
  auto read = [&](const double *from) {
    check::Values values(N);
    cudaMemcpy(values.data(), from, BYTES, cudaMemcpyDeviceToHost);
    return values;
  };
  auto loss = [&](const check::Values &at) {
    cudaMemcpy(u, at.data(), BYTES, cudaMemcpyHostToDevice);
    solve(u, scratch);
    return check::dot(read(u), seed);
  };

  clad::detail::Suballocations parts;
  for (double *buffer : {u, scratch, d_u})
    parts.add({reinterpret_cast<char *>(buffer), BYTES});
  for (size_t budget : {size_t(0), 16 * BYTES}) {
    cudaMemcpy(u, x.data(), BYTES, cudaMemcpyHostToDevice);
    cudaMemcpy(d_u, seed.data(), BYTES, cudaMemcpyHostToDevice);
    clad::set_memory_budget(budget);
    clad::gradient(solve, "u").execute(u, scratch, d_u);
    const clad::MemoryUse use = clad::last_call_memory();
    if (use.shadowBytes != BYTES || use.peakSnapshotBytes > STEPS * BYTES)
      check::fail("more than the buffers was copied");
    std::printf("replayed: %d\n", use.replayedOperations > 0);
    const check::Values gradient = read(d_u);
    check::compare<double>(loss, x, &gradient);
  }
  // CHECK: replayed: 0
  // CHECK: PASS
  // CHECK: replayed: 1
  // CHECK: PASS
}
