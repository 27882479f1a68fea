// A warp softmax is smooth, but its butterfly maximum has ties when logits are equal.
// The gradient must not depend on which tied element each lane takes for the maximum.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

__global__ void softmax(double *out, const double *in, int) {
  double x = in[threadIdx.x], top = x;
  for (int step = 16; step; step /= 2)
    top = fmax(top, __shfl_xor_sync(~0u, top, step));
  double e = exp(x - top), sum = e;
  for (int step = 16; step; step /= 2)
    sum += __shfl_xor_sync(~0u, sum, step);
  out[threadIdx.x] = e / sum;
}

int main() {
  using namespace check;
  const Values x(32, 0.0), zero(32, 0.0), seed = uniform(32, -1, 1, 3);
  auto loss = [&](const Values &at) {
    DeviceArray<double> out(zero.data(), 32), in(at.data(), 32);
    softmax<<<1, 32>>>(out.data, in.data, 32);
    return dot(out.read(), seed);
  };
#ifdef PRIMAL_ONLY
  return compare<double>(loss, x, nullptr);
#else
  DeviceArray<double> out(zero.data(), 32), in(x.data(), 32), dOut(seed.data(), 32), dIn(zero.data(), 32);
  clad::gradient(softmax, "out, in").execute_kernel(1, 32, out.data, in.data, 32, dOut.data, dIn.data);
  const Values gradient = dIn.read();
  std::printf("squared norm of the gradient %g\n", dot(gradient, gradient));
  return compare<double>(loss, x, &gradient);
#endif
}
