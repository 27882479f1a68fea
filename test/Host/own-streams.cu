// The gradient of a function that uses only its own streams keeps off the
// default stream, and waits for the device only where the original does.

// RUN: %build-sim %s -o %t
// RUN: %run-sim CUCLAD_SIM_TRACE=1 %t 2>&1 | FileCheck %s
// RUN: %run-sim CUCLAD_SIM_TRACE=1 CUCLAD_SIM_SEED=2 CUCLAD_MEMORY_BUDGET=1K %t 2>&1 | FileCheck %s

#include "check.h"

constexpr int N = 32;
constexpr size_t BYTES = N * sizeof(double);

__global__ void mix(double *out, const double *a, const double *b) {
  const int i = threadIdx.x;
  out[i] = sin(a[i]) * b[(i + 1) % N];
}

void onStream(double *out, const double *in, cudaStream_t stream) {
  double *scratch;
  cudaMallocAsync(&scratch, BYTES, stream);
  cudaMemcpyAsync(out, in, BYTES, cudaMemcpyDeviceToDevice, stream);
  for (int step = 0; step < 6; ++step) {
    mix<<<1, N, 0, stream>>>(scratch, out, in);
    mix<<<1, N, 0, stream>>>(out, scratch, in);
  }
  cudaFreeAsync(scratch, stream);
}

double forkJoin(const double *x) {
  cudaStream_t trunk, branch;
  cudaEvent_t forked, joined;
  cudaStreamCreateWithFlags(&trunk, cudaStreamNonBlocking);
  cudaStreamCreateWithFlags(&branch, cudaStreamNonBlocking);
  cudaEventCreate(&forked);
  cudaEventCreate(&joined);
  double *in, *left, *right, y[N];
  cudaMallocAsync(&in, BYTES, trunk);
  cudaMallocAsync(&left, BYTES, trunk);
  cudaMallocAsync(&right, BYTES, branch);
  cudaMemcpyAsync(in, x, BYTES, cudaMemcpyHostToDevice, trunk);
  cudaEventRecord(forked, trunk);
  cudaStreamWaitEvent(branch, forked);
  onStream(left, in, trunk);
  mix<<<1, N, 0, branch>>>(right, in, in);
  cudaEventRecord(joined, branch);
  cudaStreamWaitEvent(trunk, joined);
  mix<<<1, N, 0, trunk>>>(in, left, right);
  cudaMemcpyAsync(y, in, BYTES, cudaMemcpyDeviceToHost, trunk);
  cudaFreeAsync(in, trunk);
  cudaFreeAsync(left, trunk);
  cudaFreeAsync(right, trunk);
  cudaStreamSynchronize(trunk);
  cudaEventDestroy(forked);
  cudaEventDestroy(joined);
  cudaStreamDestroy(trunk);
  cudaStreamDestroy(branch);
  double sum = 0;
  for (int i = 0; i < N; ++i)
    sum += y[i];
  return sum;
}

void withPlainMalloc(double *out, const double *in, cudaStream_t stream) {
  double *scratch;
  cudaMalloc(&scratch, BYTES);
  mix<<<1, N, 0, stream>>>(scratch, in, in);
  mix<<<1, N, 0, stream>>>(out, scratch, in);
  cudaFree(scratch);
}

void section(const char *name) { std::fprintf(stderr, "== %s\n", name); }

int main() {
  const check::Values x = check::uniform(N, 0.5, 1.5, 1), zero(N);
  check::DeviceArray<double> out(zero.data(), N), in(x.data(), N),
      dOut(x.data(), N), dIn(zero.data(), N);
  cudaStream_t stream;
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);

  // The host needs no result, so it waits for nothing.
  // CHECK-LABEL: == the caller's stream
  // CHECK-NOT: {{stream=default|cudaDeviceSynchronize|Synchronize.*stream=1$|cudaMalloc |cudaFree }}
  // CHECK: cudaLaunchKernel {{.*}}stream=1 kernel={{.*}}mix_pullback
  // CHECK-NOT: {{stream=default|cudaDeviceSynchronize|Synchronize.*stream=1$|cudaMalloc |cudaFree }}
  section("the caller's stream");
  clad::gradient(onStream, "out, in")
      .execute(out.data, in.data, stream, dOut.data, dIn.data);

  // Each of the two streams runs its own pullbacks.
  // CHECK-LABEL: == fork and join
  // CHECK-NOT: {{stream=default|cudaDeviceSynchronize|cudaMalloc |cudaFree }}
  // CHECK: cudaLaunchKernel {{.*}}stream=[[#TRUNK:]] kernel={{.*}}mix_pullback
  // CHECK-NOT: {{stream=default|cudaDeviceSynchronize|cudaMalloc |cudaFree }}
  // CHECK: cudaLaunchKernel {{.*}}stream=[[#TRUNK+1]] kernel={{.*}}mix_pullback
  // CHECK-NOT: {{stream=default|cudaDeviceSynchronize|cudaMalloc |cudaFree }}
  section("fork and join");
  check::Values dx(N);
  clad::gradient(forkJoin, "x").execute(x.data(), dx.data());

  // cudaFree waits for the device where it stood, and nothing else does.
  // CHECK-LABEL: == plain allocation
  // CHECK-NOT: {{stream=default|cudaDeviceSynchronize}}
  // CHECK: cudaDeviceSynchronize
  // CHECK-NOT: {{stream=default|cudaDeviceSynchronize}}
  // CHECK: kernel={{.*}}mix_pullback
  // CHECK-NOT: {{stream=default|cudaDeviceSynchronize}}
  section("plain allocation");
  clad::gradient(withPlainMalloc, "out, in")
      .execute(out.data, in.data, stream, dOut.data, dIn.data);

  // CHECK-LABEL: == end
  section("end");
  cudaStreamDestroy(stream);
  check::requireNoCudaError();
  return check::compare<double>(
      [](const check::Values &at) { return forkJoin(at.data()); }, x, &dx);
}
