// Four times the steps take no more of the device, as its allocator sees that,
// whatever each step does.

// RUN: %build-sim %s -Wl,--wrap=cudaMalloc,--wrap=cudaMallocFromPoolAsync,--wrap=cudaStreamCreate,--wrap=cudaStreamDestroy -o %t
// RUN: %run-sim %t | FileCheck %s --implicit-check-not=FAIL

// With no room on the host either, the error says what to change.
// RUN: %run-sim CUCLAD_HOST_BUDGET=4K TMPDIR=%t.missing %t | FileCheck %s --check-prefix=FULL
// FULL: keeping snapshots in a file in '{{.*}}.missing': No such file or directory; set TMPDIR

#include "check.h"

#include <utility>

constexpr int N = 64;
constexpr size_t Bytes = N * sizeof(double), Budget = 24 * Bytes;

static size_t peakUsed;
static int streams, peakStreams;

static cudaError_t measured(cudaError_t status) {
  size_t free, total;
  cudaMemGetInfo(&free, &total);
  peakUsed = std::max(peakUsed, total - free);
  return status;
}

// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" {
cudaError_t __real_cudaMalloc(void **, size_t), __real_cudaMallocFromPoolAsync(void **, size_t, cudaMemPool_t, cudaStream_t);
cudaError_t __real_cudaStreamCreate(cudaStream_t *), __real_cudaStreamDestroy(cudaStream_t);

cudaError_t __wrap_cudaMalloc(void **p, size_t bytes) { return measured(__real_cudaMalloc(p, bytes)); }
cudaError_t __wrap_cudaMallocFromPoolAsync(void **p, size_t bytes, cudaMemPool_t pool, cudaStream_t stream) {
  return measured(__real_cudaMallocFromPoolAsync(p, bytes, pool, stream));
}
cudaError_t __wrap_cudaStreamCreate(cudaStream_t *stream) {
  peakStreams = std::max(peakStreams, ++streams);
  return __real_cudaStreamCreate(stream);
}
cudaError_t __wrap_cudaStreamDestroy(cudaStream_t stream) {
  --streams;
  return __real_cudaStreamDestroy(stream);
}
}
// NOLINTEND(bugprone-reserved-identifier)

__global__ void advance(double *next, const double *u, const double *force) {
  const int i = threadIdx.x;
  next[i] = u[i] + 0.002 * sin(u[(i + 1) % N] * force[i]);
}

// It may print, so it cannot run twice.
__global__ void watch(double *u) {
  u[threadIdx.x] += 0.002 * cos(u[threadIdx.x]);
  if (u[threadIdx.x] > 100)
    printf("unstable\n");
}

enum Habit { Uploads,
             Unrepeatable,
             VariedSizes,
             NewStreams };

double f(const double *x, Habit habit, int steps) {
  double *u, *next, *force, y[N], sum = 0;
  cudaMalloc(&u, Bytes);
  cudaMalloc(&next, Bytes);
  cudaMalloc(&force, Bytes);
  cudaMemcpy(u, x, Bytes, cudaMemcpyHostToDevice);
  cudaMemcpy(force, x, Bytes, cudaMemcpyHostToDevice);
  for (int t = 0; t < steps; ++t) {
    if (habit == Uploads) {
      for (int i = 0; i < N; ++i)
        y[i] = x[i] * cos(0.1 * t);
      cudaMemcpy(force, y, Bytes, cudaMemcpyHostToDevice);
    }
    if (habit == Unrepeatable)
      watch<<<1, N>>>(u);
    if (habit == VariedSizes) {
      cudaFree(next);
      cudaMalloc(&next, Bytes + t * Bytes / steps);
    }
    if (habit == NewStreams) {
      cudaStream_t stream;
      double *between;
      cudaStreamCreate(&stream);
      cudaMallocAsync(&between, Bytes, stream);
      advance<<<1, N, 0, stream>>>(between, u, force);
      cudaMemcpyAsync(next, between, Bytes, cudaMemcpyDeviceToDevice, stream);
      cudaFreeAsync(between, stream);
      cudaStreamSynchronize(stream);
      cudaStreamDestroy(stream);
    } else {
      advance<<<1, N>>>(next, u, force);
    }
    std::swap(u, next);
  }
  cudaMemcpy(y, u, Bytes, cudaMemcpyDeviceToHost);
  cudaFree(u);
  cudaFree(next);
  cudaFree(force);
  for (double each : y)
    sum += each * each;
  return sum;
}

void run(Habit habit, int steps, size_t budget) {
  const check::Values x = check::uniform(N, 0.5, 1.5, 1), direction = check::uniform(N, -1, 1, 2);
  auto loss = [&](const check::Values &at) { return f(at.data(), habit, steps); };
  const double slope = check::slope(loss, x, direction, 1e-5);
  check::Values dx(N);
  clad::release_memory();
  clad::set_memory_budget(budget);
  peakUsed = streams = peakStreams = 0;
  clad::gradient(f, "x").execute(x.data(), habit, steps, dx.data());
  if (!(std::fabs(check::dot(dx, direction) - slope) < 1e-6 * std::fabs(slope)))
    check::fail("wrong gradient");
}

void compare(const char *name, Habit habit) {
  run(habit, 80, Budget);
  const size_t shorter = peakUsed;
  run(habit, 320, Budget);
  std::printf("%s: %zu and then %zu buffers, %d streams\n", name, shorter / Bytes, peakUsed / Bytes, peakStreams);
  if (peakUsed > shorter + 4 * Bytes)
    check::fail("the memory grows");
}

int main() try {
  // CHECK: uploads:
  compare("uploads", Uploads);
  compare("unrepeatable", Unrepeatable);
  compare("varied sizes", VariedSizes);
  // CHECK: new streams: {{.*}} 33 streams
  compare("new streams", NewStreams);

  // With no checkpoints, each step's two operations would be replayed 160 times.
  // CHECK: no room: fewer than 8 replays of each step
  run(VariedSizes, 320, 1);
  if (clad::last_call_memory().replayedOperations < 8 * 2 * 320)
    std::puts("no room: fewer than 8 replays of each step");
} catch (const clad::Error &error) {
  std::puts(error.what());
}
