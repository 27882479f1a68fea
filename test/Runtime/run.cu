// Both sweeps of host functions: snapshots, kinds of memory, and failures.
// REQUIRES: cuda
// RUN: %build --no-plugin %s -o %t
// RUN: %run %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=2 CUCLAD_MEMORY_BUDGET=1 %t | FileCheck %s
// RUN: %run CUCLAD_SYNC_DEBUG=1 %t | FileCheck %s
// RUN: %build --no-plugin -fgpu-default-stream=per-thread %s -o %t.per-thread
// RUN: %run %t.per-thread | FileCheck %s
// CHECK: PASS

#include "Inputs/mix.h"

#include <thread>
#include <utility>

// x[N] is the kernels' argument by value.
double pingPong(const double *x, double *d_x) {
  constexpr int steps = 5;
  clad::Run run;
  Pair u(run), next(run);
  const Pair first = u, second = next;
  run.cudaMemcpy(u.p, x, Bytes, Up);
  run.cudaMemset(next.p, 0, Bytes);
  for (int step = 0; step < steps; ++step) {
    forward(run, next.p, next.d, u.p, u.d, x[N]);
    std::swap(u, next);
  }
  forward(run, u.p, u.d, u.p, u.d, x[N]);
  double y[N], d_y[N] = {};
  run.cudaMemcpy(y, u.p, Bytes, Down);
  EXPECT_OK(run.cudaFree(u.p));
  EXPECT_OK(run.cudaFree(next.p));
  const double loss = halfSquares(y, d_y);

  cudaMemcpy_pullback(y, u.p, Bytes, Down, d_y, u.d);
  EXPECT(!reverse(run, x[N], &d_x[N]));
  for (int step = 0; step < steps; ++step)
    EXPECT(reverse(run, x[N], &d_x[N]));
  cudaMemset_pullback(second.p, 0, Bytes, second.d);
  cudaMemcpy_pullback(first.p, x, Bytes, Up, first.d, d_x);
  run.finish();
  EXPECT(clad::last_call_memory().shadowBytes == 2 * Bytes);
  return loss;
}

// The host overwrites what a pullback reads, and uses a shadow between pullbacks.
template <bool Managed>
double hostWrites(const double *x, double *d_x) {
  clad::Run run;
  double *value = nullptr;
  EXPECT_OK(Managed ? run.cudaMallocManaged(&value, Bytes) : run.cudaMallocHost(&value, Bytes));
  double *d_value = run.shadow(value);
  Pair out(run);
  run.willWrite(value);
  std::memcpy(value, x, Bytes);
  run.cudaMemset(out.p, 0, Bytes);
  forward(run, out.p, out.d, value, d_value, 0.5);
  cudaDeviceSynchronize();
  for (int i = 0; i < N; ++i) {
    run.willWrite(value + i);
    value[i] *= 3;
  }
  forward(run, value, d_value, out.p, out.d, 0.5);
  cudaDeviceSynchronize();
  const double loss = halfSquares(value, d_value), last = value[N - 1];
  run.cudaFree(out.p);
  EXPECT_OK(Managed ? run.cudaFree(value) : run.cudaFreeHost(value));

  reverse(run, 0.5);
  for (int i = 0; i < N; ++i)
    d_value[i] *= 3;
  reverse(run, 0.5);
  EXPECT(value[N - 1] == last);
  memcpy_pullback(value, x, Bytes, d_value, d_x);
  run.finish();
  return loss;
}

__constant__ double coefficients[N];

// A symbol and a caller's workspace get shadows on demand. An unknown call
// overwrites the workspace, which keeps what that call left.
double scratch(const double *x, double *d_x) {
  OnDevice<double> workspace(2 * N, 0.5);
  double *w = workspace.data + N, y[N], d_y[N] = {};
  clad::Run run;
  double *c = *run.symbol(coefficients);
  run.cudaMemcpy(c, x, Bytes, Up);
  forward(run, w, w, c, c, 0.5);
  forward(run, w, w, c, c, 0.5);
  run.cudaMemcpy(y, w, Bytes, Down);
  run.willWriteAll();
  cudaMemset(w, 0, Bytes);
  cudaMemset(c, 0, Bytes);
  const double loss = halfSquares(y, d_y);

  cudaMemcpy_pullback(y, w, Bytes, Down, d_y, w);
  reverse(run, 0.5);
  reverse(run, 0.5);
  cudaMemcpy_pullback(c, x, Bytes, Up, c, d_x);
  run.finish();
  EXPECT(workspace.read()[N] == 0);
  return loss;
}

// Each strided write must save what the launch before it read.
double stridedWrites(const double *x, double *d_x) {
  clad::Run run;
  Pair out(run);
  double *in = nullptr, y[N], d_y[N] = {};
  size_t pitch = 0;
  EXPECT_OK(run.cudaMallocPitch(&in, &pitch, Bytes, 1));
  double *d_in = run.shadow(in);
  auto launch = [&] { forward(run, out.p, out.d, in, d_in, 0.5); };
  EXPECT_OK(run.cudaMemset2D(out.p, Bytes, 0, Bytes, 1));
  EXPECT_OK(run.cudaMemcpy2D(in, pitch, x, Bytes, Bytes, 1, Up));
  launch();
  EXPECT_OK(run.cudaMemcpy3D(in, 64, 2, x + 1, 32, 3, 16, 2, 2, Up));
  launch();
  EXPECT_OK(run.cudaMemset3D(in, 128, 2, 0, 8, 2, 2));
  launch();
  run.cudaMemcpy(y, out.p, Bytes, Down);
  run.cudaFree(in);
  run.cudaFree(out.p);
  const double loss = halfSquares(y, d_y);

  cudaMemcpy_pullback(y, out.p, Bytes, Down, d_y, out.d);
  reverse(run, 0.5);
  cudaMemset3D_pullback(in, 128, 2, 0, 8, 2, 2, d_in);
  reverse(run, 0.5);
  cudaMemcpy3D_pullback(in, 64, 2, x + 1, 32, 3, 16, 2, 2, Up, d_in, d_x + 1);
  reverse(run, 0.5);
  cudaMemcpy2D_pullback(in, pitch, x, Bytes, Bytes, 1, Up, d_in, d_x);
  run.finish();
  return loss;
}

// The general pullback writes its primal, and the caller's must not change.
void callersMemory() {
  OnDevice<double> u(N, 1), want(N, 1), d_u(N, 1);
  mix<<<2, 32>>>(want.data, want.data, 0.5, N);
  clad::Run run;
  forward(run, u.data, d_u.data, u.data, d_u.data, 0.5);
  reverse(run, 0.5);
  run.finish();
  EXPECT(u.read() == want.read());
  EXPECT(near(d_u.read()[0], 0.7 * std::cos(1) - 0.5 * std::sin(1)));
}

void failures() {
  double host[N], d_a = 0, *kept = nullptr;
  {
    clad::Run run;
    Pair u(run), v(run);
    forward(run, u.p, u.d, v.p, v.d, 1, nullptr, 0);
    EXPECT(cudaPeekAtLastError() != cudaSuccess);
    EXPECT(!reverse(run, 1, &d_a) && d_a == 0);
    EXPECT(cudaGetLastError() != cudaSuccess);
    EXPECT_ERROR("no launch to reverse", reverse(run, 1));
    EXPECT_OK(run.cudaFree(nullptr));
    EXPECT_OK(run.cudaFree(v.p));
    EXPECT_ERROR("user.cu:12: launching the gradient of kernel 'mix'", forward(run, u.p, u.d, u.p, host, 1));
    // With no finish, u is freed and this is not.
    EXPECT_OK(run.cudaMalloc(&kept, Bytes));
    run.escapes(kept);
  }
  EXPECT_OK(cudaMemset(kept, 0, Bytes));
  EXPECT_OK(cudaFree(kept));
}

int main() {
  std::thread other([] { checkGradient(N + 1, pingPong); });
  checkGradient(N + 1, pingPong);
  other.join();
  checkGradient(N, hostWrites<true>);
  checkGradient(N, hostWrites<false>);
  checkGradient(N, scratch);
  checkGradient(N, stridedWrites);
  callersMemory();
  failures();
  return pass();
}
