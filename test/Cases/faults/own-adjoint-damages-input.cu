// An input is passed as its own adjoint by mistake. The error must come before the input is changed.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

__global__ void square(double *out, const double *in) { out[threadIdx.x] = in[threadIdx.x] * in[threadIdx.x]; }

int main() {
  const double three = 3, one = 1;
  check::DeviceArray<double> out(&one, 1), in(&three, 1), d_out(&one, 1);
  square<<<1, 1>>>(out.data, in.data);
  try {
    clad::gradient(square).execute_kernel(1, 1, out.data, in.data, d_out.data, in.data);
    check::fail("no error");
  } catch (const clad::Error &error) {
    std::puts(error.what());
  }
  if (in.read()[0] != 3)
    check::fail("the input was changed");
  std::puts("PASS");
}
