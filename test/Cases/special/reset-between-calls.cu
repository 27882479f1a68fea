// cudaDeviceReset between two gradient calls: pinned memory allocated afterwards may reuse an old address,
// and must be left alone.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

double f(const double *x) {
  double *staged, sum = 0;
  cudaMallocHost(&staged, 8 * sizeof(double));
  for (int i = 0; i < 8; ++i)
    staged[i] = x[i] * x[i];
  for (int i = 0; i < 8; ++i)
    sum += staged[i] * staged[7 - i];
  cudaFreeHost(staged);
  return sum;
}

int main() {
  double x[8] = {1, 2, 3, 4, 5, 6, 7, 8}, d[8] = {}, *kept[16];
  auto gradient = clad::gradient(f, "x");
  auto call = [&] { gradient.execute(x, d); };
  call();
  cudaDeviceReset();
  for (double *&each : kept) {
    cudaMallocHost(&each, sizeof x);
    std::fill(each, each + 8, 42.0);
  }
  call();
  for (double *each : kept)
    if (std::count(each, each + 8, 42.0) != 8)
      check::fail("the program's own buffer was overwritten");
  for (double *each : kept)
    cudaFreeHost(each);
  std::puts("PASS");
}
