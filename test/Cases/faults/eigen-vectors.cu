// Sums and products of Eigen's fixed-size vectors in a kernel. It needs Eigen 3.4.

// REQUIRES: eigen
// RUN: %build %eigen %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"
#include <Eigen/Dense>

__global__ void torque(double *out, const double *in, int n) {
  int i = threadIdx.x;
  if (i >= n)
    return;
  Eigen::Vector3d arm(in[6 * i], in[6 * i + 1], in[6 * i + 2]);
  Eigen::Vector3d force(in[6 * i + 3], in[6 * i + 4], in[6 * i + 5]);
  Eigen::Vector3d total = arm + force;
  out[i] = total.dot(force) + arm[0];
}

int main() { return CHECK_KERNEL(torque, 1, 32, 0, 8, 48, 8); }
