// Derivatives that a float can hold, at arguments where a square or a cube cannot be held, or where the
// textbook formula cancels.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

__global__ void values(float *out, const float *in, int) {
  out[0] = atan2f(in[0], in[1]);
  out[1] = atan2f(in[2], in[3]);
  out[2] = rnorm3df(in[4], 0.0f, 0.0f);
  out[3] = logf(erfcxf(in[5]));
}

int main() {
  const double at[] = {3e-24, 4e-24, 3e19, 4e19, 1e-13, 1e4}, ones[] = {1, 1, 1, 1}, zeros[6] = {};
  check::DeviceArray<float> in(at, 6), out(zeros, 4), dOut(ones, 4), dIn(zeros, 6);
#ifdef PRIMAL_ONLY
  values<<<1, 1>>>(out.data, in.data, 0);
  for (double each : out.read())
    if (!std::isfinite(each))
      check::fail("not finite");
#else
  const double want[] = {1.6e23, -1.2e23, 1.6e-20, -1.2e-20, -1e26, -1e-4};
  clad::gradient(values, "out, in").execute_kernel(1, 1, out.data, in.data, 0, dOut.data, dIn.data);
  const check::Values got = dIn.read();
  bool right = true;
  for (int i = 0; i < 6; ++i) {
    std::printf("%g, should be %g\n", got[i], want[i]);
    right &= std::fabs(got[i] / want[i] - 1) < 1e-3;
  }
  if (!right)
    check::fail("wrong gradient");
#endif
  std::puts("PASS");
}
