// Functions that use several streams and devices.
// REQUIRES: cuda
// RUN: %build --no-plugin %s -o %t
// RUN: %run %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=2 CUCLAD_SIM_DEVICES=2 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=3 CUCLAD_SIM_DEVICES=4 CUCLAD_MEMORY_BUDGET=1 %t | FileCheck %s
// CHECK: PASS

#include "Inputs/mix.h"

cudaStream_t newStream() {
  cudaStream_t stream = nullptr;
  EXPECT_OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return stream;
}

void order(cudaStream_t before, cudaStream_t after) {
  cudaEvent_t event = nullptr;
  EXPECT_OK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  EXPECT_OK(cudaEventRecord(event, before));
  EXPECT_OK(cudaStreamWaitEvent(after, event, 0));
  EXPECT_OK(cudaEventDestroy(event));
}

// Two streams read one buffer, so both pullbacks add to its shadow.
double forkJoin(const double *x, double *d_x) {
  clad::Run run;
  cudaStream_t trunk = newStream(), side = newStream();
  Pair in(run), left(run);
  double *right = nullptr, y[N], d_y[N] = {};
  EXPECT_OK(run.cudaMallocAsync(&right, Bytes, side));
  double *d_right = run.shadow(right);
  run.cudaMemcpyAsync(in.p, x, Bytes, Up, trunk);
  run.cudaMemsetAsync(left.p, 0, Bytes, trunk);
  run.cudaMemsetAsync(right, 0, Bytes, side);
  for (int round = 0; round < 3; ++round) {
    order(trunk, side);
    forward(run, left.p, left.d, in.p, in.d, 0.5, trunk);
    forward(run, right, d_right, in.p, in.d, 0.9, side);
    order(side, trunk);
    forward(run, left.p, left.d, right, d_right, 0.7, trunk);
    forward(run, in.p, in.d, left.p, left.d, 0.8, trunk);
  }
  EXPECT_OK(run.cudaFreeAsync(right, trunk));
  run.cudaMemcpyAsync(y, in.p, Bytes, Down, trunk);
  cudaStreamSynchronize(trunk);
  run.cudaStreamDestroy(trunk);
  run.cudaStreamDestroy(side);
  run.cudaFree(in.p);
  run.cudaFree(left.p);
  const double loss = halfSquares(y, d_y);

  cudaMemcpyAsync_pullback(y, in.p, Bytes, Down, trunk, d_y, in.d);
  for (int round = 0; round < 3; ++round)
    for (double a : {0.8, 0.7, 0.9, 0.5})
      reverse(run, a);
  cudaMemcpyAsync_pullback(in.p, x, Bytes, Up, trunk, in.d, d_x);
  run.finish();
  return loss;
}

// Streams work on parts of one allocation with no order between them, while
// snapshots copy all of it.
double pipeline(const double *x, double *d_x) {
  constexpr int chunk = N / 4;
  clad::Run run;
  cudaStream_t streams[] = {newStream(), newStream(), newStream()};
  Pair data(run);
  double *staged = nullptr;
  EXPECT_OK(run.cudaHostAlloc(&staged, Bytes, cudaHostAllocDefault));
  double *d_staged = run.shadow(staged);
  std::memcpy(staged, x, Bytes);
  for (int at = 0; at < N; at += chunk) {
    cudaStream_t stream = streams[at / chunk % 3];
    run.cudaMemcpyAsync(data.p + at, staged + at, Bytes / 4, Up, stream);
    forward(run, data.p + at, data.d + at, data.p + at, data.d + at, 0.2, stream, chunk);
    run.cudaMemcpyAsync(staged + at, data.p + at, Bytes / 4, Down, stream);
  }
  for (cudaStream_t stream : streams) {
    cudaStreamSynchronize(stream);
    run.cudaStreamDestroy(stream);
  }
  const double loss = halfSquares(staged, d_staged);
  run.cudaFreeHost(staged);
  run.cudaFree(data.p);

  for (int at = N - chunk; at >= 0; at -= chunk) {
    cudaStream_t stream = streams[at / chunk % 3];
    cudaMemcpyAsync_pullback(staged + at, data.p + at, Bytes / 4, Down, stream, d_staged + at, data.d + at);
    reverse(run, 0.2, nullptr, chunk);
    cudaMemcpyAsync_pullback(data.p + at, staged + at, Bytes / 4, Up, stream, data.d + at, d_staged + at);
  }
  memcpy_pullback(staged, x, Bytes, d_staged, d_x);
  run.finish();
  return loss;
}

// The second stage gets its input by a peer copy and, if it can, reads the first
// device's memory too.
double twoDevices(const double *x, double *d_x) {
  int count = 0, peers = 1, now = -1;
  EXPECT_OK(cudaGetDeviceCount(&count));
  const int last = count - 1;
  if (last != 0)
    EXPECT_OK(cudaDeviceCanAccessPeer(&peers, last, 0));
  clad::Run run;
  cudaSetDevice(last);
  if (last != 0 && peers)
    EXPECT_OK(cudaDeviceEnablePeerAccess(0, 0));
  cudaStream_t consumer = newStream();
  Pair far(run);
  cudaSetDevice(0);
  cudaStream_t producer = newStream();
  Pair home(run);
  run.cudaMemcpyAsync(home.p, x, Bytes, Up, producer);
  forward(run, home.p, home.d, home.p, home.d, 0.2, producer);
  run.cudaMemcpyPeerAsync(far.p, last, home.p, 0, Bytes, producer);
  order(producer, consumer);
  cudaSetDevice(last);
  const Pair input = peers ? home : far;
  forward(run, far.p, far.d, input.p, input.d, 0.3, consumer);
  double y[N], d_y[N] = {};
  run.cudaMemcpyAsync(y, far.p, Bytes, Down, consumer);
  cudaStreamSynchronize(consumer);
  run.cudaMemsetAsync(home.p, 0, Bytes, producer);
  run.cudaFree(home.p);
  run.cudaFree(far.p);
  run.cudaStreamDestroy(producer);
  run.cudaStreamDestroy(consumer);
  const double loss = halfSquares(y, d_y);

  cudaMemsetAsync_pullback(home.p, 0, Bytes, producer, home.d);
  cudaMemcpyAsync_pullback(y, far.p, Bytes, Down, consumer, d_y, far.d);
  reverse(run, 0.3);
  cudaMemcpyPeerAsync_pullback(far.p, last, home.p, 0, Bytes, producer, far.d, home.d);
  reverse(run, 0.2);
  cudaMemcpyAsync_pullback(home.p, x, Bytes, Up, producer, home.d, d_x);
  run.finish();
  EXPECT_OK(cudaGetDevice(&now));
  EXPECT(now == last);
  if (last != 0 && peers)
    EXPECT_OK(cudaDeviceDisablePeerAccess(0));
  cudaSetDevice(0);
  return loss;
}

// The caller waits only for its own stream, though the last pullback is on another.
void callersStream() {
  cudaStream_t mine = newStream(), side = newStream();
  OnDevice<double> u(N, 1), v(N, 1), d_u(N, 0), d_v(N, 1);
  clad::Run run;
  forward(run, u.data, d_u.data, u.data, d_u.data, 0.2, side);
  order(side, mine);
  forward(run, v.data, d_v.data, u.data, d_u.data, 1, mine);
  reverse(run, 1);
  reverse(run, 0.2);
  run.finish();
  const double middle = 0.7 * std::sin(1) + 0.2 * std::cos(1);
  EXPECT(near(clad::fetch(d_u.data, mine), -std::sin(middle) * (0.7 * std::cos(1) - 0.2 * std::sin(1))));
  cudaStreamDestroy(mine);
  cudaStreamDestroy(side);
}

int main() {
  checkGradient(N, forkJoin);
  checkGradient(N, pipeline);
  checkGradient(N, twoDevices);
  callersStream();
  return pass();
}
