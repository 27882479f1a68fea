// A failure names the operation and the user's line.

// RUN: %build-sim %s -o %t
// RUN: %run-sim CUCLAD_SYNC_DEBUG=1 %t kernel 2>&1 | FileCheck %s --check-prefix=KERNEL
// RUN: %run-sim %t adjoint | FileCheck %s --check-prefix=ADJOINT

#include "check.h"

#include <cassert>
#include <string>

constexpr int N = 32;

__global__ void root(double *out, const double *in, int stage, int badStage) {
  assert(stage != badStage);
  out[threadIdx.x] = sqrt(in[threadIdx.x]);
}

void f(double *out, const double *in, int badStage) {
  // ADJOINT: caught: cuclad: {{.*}}failures.cu:[[#@LINE+1]]: {{.*}}root
  root<<<1, N>>>(out, in, 1, badStage);
  // KERNEL: caught: cuclad: {{.*}}failures.cu:[[#@LINE+1]]: {{.*}}running a kernel
  root<<<1, N>>>(out, out, 2, badStage);
  root<<<1, N>>>(out, out, 3, badStage);
}

int main(int argc, char **argv) {
  const std::string fault = argc > 1 ? argv[1] : "";
  check::Values x = check::uniform(N, 0.5, 1.5, 1);
  check::DeviceArray<double> out(x.data(), N), in(x.data(), N),
      dOut(x.data(), N), dIn(x.data(), N);
  try {
    clad::gradient(f, "out, in")
        .execute(out.data, in.data, fault == "kernel" ? 2 : 0, dOut.data,
                 fault == "adjoint" ? x.data() : dIn.data);
    std::puts("succeeded");
  } catch (const clad::Error &error) {
    std::printf("caught: %s\n", error.what());
  }
}
