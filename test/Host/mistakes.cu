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
  double host[4] = {};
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
  // CHECK-NEXT: accepted
  attempt([&] { function.execute(out, in, d_out, d_in); });
}

int main() { attempt(calls); }
