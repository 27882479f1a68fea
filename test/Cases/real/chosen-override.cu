// Each thread chooses one of two local objects and calls it through their interface.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

struct Material {
  __device__ virtual double stress(double strain) const = 0;
};
struct Linear : Material {
  double modulus;
  __device__ double stress(double strain) const override { return modulus * strain; }
};
struct Softening : Material {
  double limit;
  __device__ double stress(double strain) const override { return limit * tanh(strain); }
};

__global__ void load(double *out, const double *in, int n) {
  int i = threadIdx.x;
  if (i >= n)
    return;
  Linear steel;
  Softening clay;
  steel.modulus = in[0];
  clay.limit = in[1];
  const Material *material = &steel;
  if (i % 3)
    material = &clay;
  out[i] = material->stress(in[2 + i]);
}

int main() { return CHECK_KERNEL(load, 1, 32, 0, 10, 12, 10); }
