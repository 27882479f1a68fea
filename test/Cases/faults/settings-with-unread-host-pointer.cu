// A kernel takes the run's settings by value. They hold a name in host memory, which the kernel never reads.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

struct Settings {
  const char *title;
  double gain;
  int n;
};

__global__ void amplify(double *out, const double *in, Settings s) {
  int i = threadIdx.x;
  if (i < s.n)
    out[i] = s.gain * in[i] * in[i];
}

int main() {
  const double x[] = {1, 2, 3}, ones[] = {1, 1, 1}, zeros[3] = {};
  check::DeviceArray<double> in(x, 3), out(zeros, 3), dOut(ones, 3), dIn(zeros, 3);
  Settings s{"first run", 0.5, 3};
  clad::gradient(amplify, "out, in").execute_kernel(1, 4, out.data, in.data, s, dOut.data, dIn.data);
  if (dIn.read() != check::Values{1, 2, 3})
    check::fail("wrong gradient");
  std::puts("PASS");
}
