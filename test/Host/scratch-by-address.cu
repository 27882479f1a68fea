// Host memory that is not requested carries derivatives, however the pointers
// to it were made.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s --implicit-check-not=FAIL
// CHECK-COUNT-10: PASS
// CHECK: the place where the function has stored a pointer is also reached under another name

#include "state.h"

#include <cstdint>
#include <cstring>

// Several pages, so that copies straddle them.
constexpr int LONG = 1500;
double *arena, *view, *pinned, *mapped, *kept;

__global__ void sine(double *out, const double *in) { out[threadIdx.x] = sin(in[threadIdx.x]); }

double throughAView(const double *x) {
  for (int i = 0; i < LONG; ++i)
    arena[i] = x[i % N] * x[(i + 1) % N];
  double sum = 0;
  for (int i = 0; i < LONG - 3; ++i)
    sum += sin(view[i]) * (i % 5);
  return sum;
}

double copiesAcrossPages(const double *x) {
  for (int i = 0; i < LONG; ++i)
    arena[i] = x[i % N] * x[i % N];
  std::memmove(view, arena, (LONG - 3) * sizeof(double));
  std::memset(arena + 500, 0, 40 * sizeof(double));
  double sum = 0;
  for (int i = 0; i < LONG; ++i)
    sum += arena[i] * (i % 7);
  return sum;
}

double stagesACopy(const double *x) {
  double *state = upload(x);
  sine<<<1, N>>>(state, state);
  cudaMemcpy2D(arena, 40 * sizeof(double), state, 2 * sizeof(double), 2 * sizeof(double), N / 2,
               cudaMemcpyDeviceToHost);
  for (int i = 0; i < N; ++i)
    view[700 + i] = arena[i / 2 * 40 + i % 2] * x[0];
  cudaMemcpy(state, arena + 703, N * sizeof(double), cudaMemcpyHostToDevice);
  return sumAndFree(state);
}

double fillsMappedMemory(const double *x) {
  for (int i = 0; i < N; ++i)
    pinned[i + 1] = x[i] * x[i];
  double *state = upload(x);
  sine<<<1, N>>>(state, mapped + 1);
  return sumAndFree(state);
}

double *aligned(void *p) { return reinterpret_cast<double *>((reinterpret_cast<uintptr_t>(p) + 63) & ~uintptr_t(63)); }

double alignsItsOwn(const double *x) {
  double local[N + 8], *block = new double[N + 8];
  double *a = aligned(local), *b = aligned(block), sum = 0;
  for (int i = 0; i < N; ++i)
    a[i] = x[i] * x[i], b[N - 1 - i] = sin(x[i]);
  for (int i = 0; i < N; ++i)
    sum += a[i] * block[b - block + i];
  delete[] block;
  return sum;
}

double alignsOnTheDevice(const double *x) {
  double *state = upload(x), *block;
  cudaMalloc(&block, (N + 16) * sizeof(double));
  double *start = aligned(block + 1);
  sine<<<1, N>>>(start, state);
  sine<<<1, N>>>(state, block + (start - block));
  cudaFree(block);
  return sumAndFree(state);
}

double **whereKept = &kept;

double keepsItsAllocation(const double *x) {
  double *fresh = new double[N];
  delete[] kept;
  kept = fresh;
  for (int i = 0; i < N; ++i)
    fresh[i] = x[i] * x[N - 1 - i];
  double sum = 0;
  for (int i = 0; i < N; ++i)
    sum += sin((*whereKept)[i]);
  return sum;
}

// No derivative could pass through the assembly, so `limit` is only checked to
// be other memory than `arena`.
const double *limit;

double besideAConstant(const double *x) {
  arena[0] = x[0] * x[1];
  double hidden = *limit;
  asm("" : "+m"(hidden));
  return arena[int(hidden) - 2] * hidden;
}

struct Layer {
  const double *input;
} layers[2];

double keepsItsInput(const double *x) {
  const double squares[] = {x[0] * x[0], x[1] * x[1], x[2] * x[2]};
  double sum = 0;
  for (int i = 0; i < 6; ++i) {
    layers[i % 2].input = i % 3 ? x + i : squares;
    sum += sin(layers[i / 3 * (i % 2)].input[i % 3]);
  }
  return sum;
}

Layer *someLayer;

double findsItAgain(const double *x) {
  layers[0].input = x;
  return x[0] * someLayer->input[1];
}

int main() {
  std::vector<double> memory(LONG);
  const double two = 2;
  arena = memory.data(), view = arena + 3, limit = &two;
  cudaHostAlloc(&pinned, (N + 1) * sizeof(double), cudaHostAllocMapped);
  cudaHostGetDevicePointer(&mapped, pinned, 0);
  CHECK_HOST(throughAView, N);
  CHECK_HOST(copiesAcrossPages, N);
  CHECK_HOST(stagesACopy, N);
  CHECK_HOST(fillsMappedMemory, N);
  CHECK_HOST(alignsItsOwn, N);
  CHECK_HOST(alignsOnTheDevice, N);
  CHECK_HOST(keepsItsAllocation, N);
  CHECK_HOST(besideAConstant, N);
  CHECK_HOST(keepsItsInput, N);
  Layer apart = {arena};
  someLayer = &apart;
  CHECK_HOST(findsItAgain, N);
  try {
    someLayer = layers;
    CHECK_HOST(findsItAgain, N);
  } catch (const clad::Error &error) {
    std::puts(error.what());
  }
  delete[] kept;
  cudaFreeHost(pinned);
}
