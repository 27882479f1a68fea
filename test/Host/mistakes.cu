// Wrong calls of a gradient throw an error that says what to do.

// REQUIRES: cuda
// RUN: %build-sim %s -o %t
// RUN: %run-sim %t | FileCheck %s
// RUN: %build-sim --no-plugin %s -o %t.bare
// RUN: %run-sim %t.bare | FileCheck %s --check-prefix=BARE
// BARE: no gradient was generated for this call of clad::gradient: compile with cuclad++

#include "check.h"

__global__ void scale(double *out, const double *in, float gain) { *out = *in * gain; }
void launch(double *out, const double *in) { scale<<<1, 1>>>(out, in, 2); }
void launchLater(double *out, const double *in) {
  cudaMemset(out, 0, sizeof(double));
  launch(out, in);
}
void launchByGain(double *out, const double *in, const float *gain) { scale<<<1, 1>>>(out, in, *gain); }

struct Options {
  const char *title;
  const double *gains;
  bool hasGains;
};
__global__ void logged(double *out, const double *in, Options options) {
  *out = *in * (options.hasGains ? *options.gains : 2);
}
void launchLogged(double *out, const double *in, Options options) { logged<<<1, 1>>>(out, in, options); }

template <class Action>
void attempt(Action action) {
  try {
    action();
    std::puts("accepted");
  } catch (const clad::Error &error) {
    std::puts(error.what());
  }
}

void calls() {
  double host[4] = {1, 2, 3, 4};
  float d_gain = 0;
  check::DeviceArray<double> memory(host, 4);
  double *out = memory.data, *in = out + 1, *d_out = out + 2, *d_in = out + 3;
  auto kernel = clad::gradient(scale, "out, in");
  auto function = clad::gradient(launch);

  // CHECK: takes 2 adjoint arguments, one for each requested parameter, but was given 1
  attempt([&] { kernel.execute_kernel(1, 1, out, in, 2, d_out); });
  // CHECK-NEXT: adjoint argument 2 of the gradient of 'scale' has the wrong type
  attempt([&] { kernel.execute_kernel(1, 1, out, in, 2, d_out, &d_gain); });
  // CHECK-NEXT: adjoint argument 2 of the gradient of 'scale' is null
  attempt([&] { kernel.execute_kernel(1, 1, out, in, 2, d_out, nullptr); });
  // CHECK-NEXT: 'scale' is a kernel: call execute_kernel
  attempt([&] { kernel.execute(out, in, 2, d_out, d_in); });
  // CHECK-NEXT: 'launch' is not a kernel: call execute
  attempt([&] { function.execute_kernel(1, 1, out, in, d_out, d_in); });
  // CHECK-NEXT: : pointer argument 2 is in ordinary host memory
  attempt([&] { kernel.execute_kernel(1, 1, out, host, 2, d_out, d_in); });
  // CHECK-NEXT: the adjoint of pointer argument 1 is in ordinary host memory
  attempt([&] { kernel.execute_kernel(1, 1, out, in, 2, host, d_in); });
  // CHECK-NEXT: the adjoint of argument 3 is in ordinary host memory
  attempt([&] { clad::gradient(scale).execute_kernel(1, 1, out, in, 2, d_out, d_in, &d_gain); });
  // CHECK-NEXT: mistakes.cu:{{.*}} host memory
  attempt([&] { function.execute(out, in, d_out, host); });
  // CHECK-NEXT: as its own adjoint
  attempt([&] { function.execute(out, in, d_out, in); });
  // CHECK-NEXT: the adjoint of 'in' is in ordinary host memory
  attempt([&] { clad::gradient(launchLater).execute(out, in, d_out, host); });
  // CHECK-NEXT: the adjoint of 'gain' is in device memory
  attempt([&] { clad::gradient(launchByGain).execute(out, in, &d_gain, d_out, d_in, reinterpret_cast<float *>(d_in)); });
  // CHECK-NEXT: unchanged
  std::puts(memory.read() == check::Values(host, host + 4) ? "unchanged" : "changed");
  // CHECK-NEXT: accepted
  attempt([&] { function.execute(out, in, d_out, d_in); });

  // Pointers to the host that no thread follows are no mistake.
  const Options options = {"run", host, false};
  // CHECK-NEXT: accepted
  attempt([&] { clad::gradient(logged, "out, in").execute_kernel(1, 1, out, in, options, d_out, d_in); });
  // CHECK-NEXT: accepted
  attempt([&] { clad::gradient(launchLogged, "out, in").execute(out, in, options, d_out, d_in); });
}

int main() { attempt(calls); }
