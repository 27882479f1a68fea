// A kernel writes a requested buffer, which is then read through a pointer that
// was not requested. That throws if the bytes overlap, and only then.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s --implicit-check-not=FAIL

#include "check.h"

constexpr int N = 8;

__global__ void triple(double *out, const double *in) { out[threadIdx.x] = 3 * in[threadIdx.x]; }

void twoKernels(double *result, double *out, const double *x, const double *view) {
  triple<<<1, N>>>(out, x);
  triple<<<1, N>>>(result, view);
}

void kernelAndCopy(double *result, double *out, const double *x, const double *view) {
  triple<<<1, N>>>(out, x);
  cudaMemcpy(result, view, N * sizeof(double), cudaMemcpyDeviceToDevice);
}

__global__ void both(double *result, double *out, const double *x, const double *view) {
  out[threadIdx.x] = 3 * x[threadIdx.x];
  __syncthreads();
  result[threadIdx.x] = view[threadIdx.x];
}

void oneKernel(double *result, double *out, const double *x, const double *view) {
  both<<<1, N>>>(result, out, x, view);
}

// Each element of `view` is read before it is overwritten.
__global__ void inPlace(double *, double *out, const double *x, const double *view, int n) {
  for (int i = threadIdx.x; i < n; i += blockDim.x)
    out[i] = 3 * x[i] + view[i];
}

// All four are slices of one allocation, and `view` starts `shift` after `out`.
template <class Gradient>
void attempt(Gradient gradient, int shift) {
  const check::Values ones(6 * N, 1);
  const check::DeviceArray<double> arena(ones.data(), 6 * N), adjoints(ones.data(), 6 * N);
  double *p = arena.data, *d = adjoints.data;
  try {
    gradient(p, p + 3 * N, p + N, p + 3 * N + shift, d, d + 3 * N, d + N);
    const check::Values got = adjoints.read();
    std::puts(std::count(&got[N], &got[2 * N], 1 + 3) == N ? "right" : "FAIL");
  } catch (const clad::Error &error) {
    std::puts(error.what());
  }
}

template <class Gradient>
void attemptShifts(Gradient gradient) {
  for (const int shift : {-N, N, -N + 1, 0, N - 1})
    attempt(gradient, shift);
}

int main() {
  // CHECK-COUNT-2: right
  // CHECK-COUNT-3: overlapping-output.cu:15: 'out' is also reached under another name
  attemptShifts(clad::gradient(twoKernels, "result, out, x"));
  // CHECK-COUNT-2: right
  // CHECK-COUNT-3: overlapping-output.cu:20: 'out' is also reached under another name
  attemptShifts(clad::gradient(kernelAndCopy, "result, out, x"));
  // CHECK-COUNT-2: right
  // CHECK-COUNT-3: 'both': it may read through pointer 4 what it has written through pointer 2
  attemptShifts(clad::gradient(oneKernel, "result, out, x"));
  // CHECK-COUNT-2: right
  // CHECK-COUNT-3: 'both': it may read through pointer 4 what it has written through pointer 2
  attemptShifts([](auto... all) { clad::gradient(both, "result, out, x").execute_kernel(1, N, all...); });

  const auto oneThread = [](double *result, double *out, double *x, double *view, auto... adjoints) {
    clad::gradient(inPlace, "0, out, x").execute_kernel(1, 1, result, out, x, view, N, adjoints...);
  };
  // CHECK-NEXT: right
  attempt(oneThread, 0);
  // CHECK-NEXT: 'inPlace': it may read through pointer 4
  attempt(oneThread, -1);
}
