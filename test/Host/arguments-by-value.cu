// Time loops whose kernels take differentiated numbers by value. Those that only
// sum the adjoints do not wait for them.

// REQUIRES: cuda
// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK-COUNT-5: PASS

// RUN: %dump %s | FileCheck %s --check-prefix=TEXT
// TEXT-LABEL: double scaled_grad
// TEXT-NOT: .result<
// TEXT-LABEL: double branches_grad
// TEXT-NOT: .result<
// TEXT-LABEL: double decays_grad
// TEXT: .result<

#include "state.h"

__global__ void relax(double *v, double rate, double target) {
  v[threadIdx.x] += rate * sin(target - v[threadIdx.x]);
}

// More steps than one block of cells serves.
double scaled(const double *x) {
  double *state = upload(x);
  const double a = x[0], b = x[1];
  for (int step = 0; step < 420; ++step)
    relax<<<1, N>>>(state, a / 500 - 1e-3 * b, -b * (step % 3) + a);
  return sumAndFree(state) * a;
}

double branches(const double *x) {
  double *state = upload(x);
  const double a = x[0], b = x[1];
  for (int step = 0; step < 6; ++step) {
    relax<<<1, N>>>(state, 0.1 * a, b);
    if (step % 2)
      relax<<<1, N>>>(state, 0.2 * b, a);
    // This launch fails, so it adds nothing.
    relax<<<0, N>>>(state, a, b);
    cudaGetLastError();
  }
  return sumAndFree(state);
}

// Here the sum is scaled on each step.
double decays(const double *x) {
  double *state = upload(x), rate = 0.2 * x[0];
  const double target = x[1];
  for (int step = 0; step < 6; ++step) {
    relax<<<1, N>>>(state, rate, target);
    rate *= 0.9 * target;
  }
  return sumAndFree(state);
}

double nested(const double *x) {
  double *state = upload(x);
  const double a = x[0];
  for (int outer = 1; outer < 4; ++outer) {
    const double rate = 0.1 * sin(a * outer);
    relax<<<1, N>>>(state, 0.1, a);
    for (int step = 0; step < 3; ++step)
      relax<<<1, N>>>(state, rate, a * rate);
  }
  return sumAndFree(state);
}

double twoStreams(const double *x) {
  double *left = upload(x), *right = upload(x), a;
  cudaMemcpy(&a, left, sizeof(a), cudaMemcpyDeviceToHost);
  cudaStream_t streams[2];
  for (cudaStream_t &each : streams)
    cudaStreamCreate(&each);
  for (int step = 0; step < 4; ++step) {
    relax<<<1, N, 0, streams[0]>>>(left, 0.1 * a, 1);
    relax<<<1, N, 0, streams[1]>>>(right, 0.3, a);
  }
  for (cudaStream_t each : streams)
    cudaStreamDestroy(each);
  return sumAndFree(left) * sumAndFree(right);
}

int main() {
  CHECK_HOST(scaled, N);
  CHECK_HOST(branches, N);
  CHECK_HOST(decays, N);
  CHECK_HOST(nested, N);
  CHECK_HOST(twoStreams, N);
}
