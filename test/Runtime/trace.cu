// The calls that the run time must not make.
// REQUIRES: cuda
// RUN: %build-sim --no-plugin %s -o %t
// RUN: %run-sim CUCLAD_SIM_TRACE=1 %t 2>&1 | FileCheck %s

#include "Inputs/mix.h"

void mark(const char *name) { std::fprintf(stderr, "== %s\n", name); }

void fused(double *out, double *in, double *d_out, double *d_in, cudaStream_t stream) {
  clad::KernelLaunch l(mixPlan(), {2, 32, 0, stream}, {{out, d_out}, {in, d_in}}, "user.cu:1");
  l.start(mixPullback<true>, out, in, 1.0, N, d_out, d_in, static_cast<double *>(nullptr));
  l.finish();
}

int main() {
  OnDevice<double> u(N, 1), v(N, 1), d_u(N, 1), d_v(N, 1);
  double host[N] = {}, d_host[N] = {};
  cudaStream_t first = nullptr, second = nullptr;
  cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking);
  cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking);

  // CHECK-LABEL: == first launch
  // CHECK-NOT: {{stream=default|cudaDeviceSynchronize|Synchronize device=0 stream=1$}}
  mark("first launch");
  fused(u.data, v.data, d_u.data, d_v.data, first);

  // CHECK-LABEL: == later launch
  // CHECK-NOT: {{Malloc|Synchronize|Memcpy|Memset|Event|Attribute}}
  mark("later launch");
  fused(u.data, v.data, d_u.data, d_v.data, first);

  // CHECK-LABEL: == one stream
  // CHECK-NOT: {{stream=default|Synchronize|Event|cudaMalloc |cudaFree }}
  mark("one stream");
  {
    clad::Run run;
    for (int step = 0; step < 3; ++step)
      forward(run, u.data, d_u.data, v.data, d_v.data, 1, first);
    for (int step = 0; step < 3; ++step)
      reverse(run, 1);
    run.finish();
  }

  // CHECK-LABEL: == independent streams
  // CHECK-NOT: {{stream=default|Synchronize|cudaStreamWaitEvent}}
  mark("independent streams");
  {
    clad::Run run;
    double *w = nullptr;
    run.cudaMallocAsync(&w, Bytes, second);
    double *d_w = run.shadow(w);
    run.cudaMemsetAsync(w, 0, Bytes, second);
    forward(run, u.data, d_u.data, u.data, d_u.data, 1, first);
    forward(run, w, d_w, w, d_w, 1, second);
    run.cudaFreeAsync(w, second);
    reverse(run, 1);
    reverse(run, 1);

    // CHECK-LABEL: == own streams
    // CHECK-NOT: {{stream=default|cudaDeviceSynchronize}}
    mark("own streams");
    run.finish();
  }
  double *kept = nullptr;
  {
    clad::Run run;
    Pair w(run);
    kept = w.p;
    run.cudaMemcpyAsync(w.p, host, Bytes, Up, second);
    forward(run, w.p, w.d, w.p, w.d, 1, second);
    reverse(run, 1);
    cudaMemcpyAsync_pullback(w.p, host, Bytes, Up, second, w.d, d_host);
    run.finish();
  }

  // CHECK-LABEL: == wait
  mark("wait");
  cudaDeviceSynchronize();

  // CHECK-LABEL: == blocking, on the device
  // CHECK-NOT: Synchronize
  mark("blocking, on the device");
  cudaMemcpy_pullback(u.data, v.data, Bytes, Across, d_u.data, d_v.data);

  // CHECK-LABEL: == blocking, with the host
  // CHECK: cudaDeviceSynchronize
  mark("blocking, with the host");
  cudaMemcpy_pullback(u.data, host, Bytes, Up, d_u.data, d_host);

  // CHECK-LABEL: == end
  mark("end");
  cudaFree(kept);
  cudaStreamDestroy(first);
  cudaStreamDestroy(second);
  return pass();
}
