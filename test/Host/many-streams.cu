// Each of 400 streams waits for fewer than 50 others, and not for all before it.

// RUN: %build-sim %s -o %t
// RUN: env CUCLAD_SIM_TRACE=1 %t 2>&1 | grep -c cudaStreamWaitEvent | FileCheck %s
// CHECK: {{^([0-9]{4}|1[0-9]{4})$}}

#include "state.h"

__global__ void relax(double *u) { u[threadIdx.x] += 0.001 * sin(u[threadIdx.x]); }

double loss(const double *x) {
  double *state = upload(x);
  for (int step = 0; step < 400; ++step) {
    cudaStream_t stream;
    cudaStreamCreate(&stream);
    relax<<<1, N, 0, stream>>>(state);
    cudaStreamSynchronize(stream);
    cudaStreamDestroy(stream);
  }
  return sumAndFree(state);
}

int main() {
  check::Values x(N, 1), d_x(N);
  clad::gradient(loss).execute(x.data(), d_x.data());
}
