// Work of size zero, several host threads, and many calls.

// REQUIRES: cuda
// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK-COUNT-2: PASS
// CHECK-NEXT: threads: 0 wrong
// The simulator's checks remember each allocation, so they are off here. A
// GPU reports its free memory for all processes together.
// RUN: %run-alone CUCLAD_SIM_CHECK=0 %t repeat | FileCheck %s --check-prefix=REPEAT
// REPEAT: no growth

#include "check.h"

#include <atomic>
#include <malloc.h>
#include <thread>

constexpr int N = 8;

__global__ void twist(double *u, double rate, int n) {
  if (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n)
    u[i] += rate * sin(u[i]);
}

double solve(const double *x, int n, cudaStream_t stream) {
  std::vector<double> y(n);
  double *u;
  cudaMallocAsync(&u, n * sizeof(double), stream);
  cudaMemsetAsync(u, 0, n * sizeof(double), stream);
  cudaMemcpyAsync(u, x, n * sizeof(double), cudaMemcpyHostToDevice, stream);
  for (int step = 0; step < 2; ++step)
    twist<<<(n + 3) / 4, 4, 0, stream>>>(u, x[0], n);
  // A grid of no blocks is an error, which many programs ignore.
  cudaGetLastError();
  cudaMemcpyAsync(y.data(), u, n * sizeof(double), cudaMemcpyDeviceToHost, stream);
  cudaFreeAsync(u, stream);
  cudaStreamSynchronize(stream);
  double sum = x[0] * x[0];
  for (double each : y)
    sum += each * each;
  return sum;
}

const auto gradient = clad::gradient(solve, "x");

check::Values slopes(const check::Values &x, int n, cudaStream_t stream = nullptr) {
  check::Values dx(N);
  gradient.execute(x.data(), n, stream, dx.data());
  return dx;
}

void threads(const check::Values &x) {
  std::atomic<int> wrong{0};
  std::vector<check::Values> wanted;
  std::vector<std::thread> all;
  for (int n = 0; n < 4; ++n)
    wanted.push_back(slopes(x, N - n));
  for (int n = 0; n < 4; ++n)
    all.emplace_back([&, n] {
      cudaStream_t stream = nullptr;
      if (n % 2)
        cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
      for (int call = 0; call < 50; ++call) {
        const check::Values got = slopes(x, N - n, stream);
        for (int i = 0; i < N; ++i)
          wrong += !(std::fabs(got[i] - wanted[n][i]) < 1e-12);
      }
      if (stream)
        cudaStreamDestroy(stream);
    });
  for (std::thread &each : all)
    each.join();
  std::printf("threads: %d wrong\n", wrong.load());
  if (wrong)
    check::fail("threads disturbed each other");
}

void repeat(const check::Values &x) {
  auto after = [&](int calls) {
    while (calls--)
      slopes(x, N);
    size_t free, total;
    cudaDeviceSynchronize();
    cudaMemGetInfo(&free, &total);
    return std::pair(mallinfo2().uordblks, total - free);
  };
  const auto [hostBefore, deviceBefore] = after(100);
  const auto [host, device] = after(10000);
  // Leaking the smallest block in each call would take five times as much.
  if (host > hostBefore + 64000)
    check::fail("host memory grew");
  if (device > deviceBefore)
    check::fail("device memory grew");
  std::puts("no growth");
}

int main(int count, char **) {
  const check::Values x = check::uniform(N, 0.5, 1.5, 1);
  if (count > 1) {
    repeat(x);
    return 0;
  }
  for (int n : {0, N}) {
    const check::Values dx = slopes(x, n);
    check::compare<double>([&](const check::Values &at) { return solve(at.data(), n, nullptr); }, x, &dx);
  }
  threads(x);
  check::requireNoCudaError();
}
