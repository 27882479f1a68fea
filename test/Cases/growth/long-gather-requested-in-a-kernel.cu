// A kernel requests the gradient of a device function that sums 400 interpolations from a constant table.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

struct Knot {
  double at, value;
};
constexpr int terms = 400;

__device__ void blend(double *result, const Knot *knots, const int *where, double e) {
  result[0] = 0;
  for (int j = 0; j < terms; ++j) {
    const Knot *low = knots + where[j], *high = low + 1;
    double t = (e - low->at) / (high->at - low->at);
    result[0] += low->value + t * (high->value - low->value);
  }
}

__global__ void sample(double *out, const Knot *knots, Knot *dKnots, const int *where) {
#ifdef PRIMAL_ONLY
  blend(out, knots, where, 0.25);
#else
  double seed = 1;
  clad::gradient(blend, "result, knots").execute(out, knots, where, 0.25, &seed, dKnots);
#endif
}

int main() {
  const double table[] = {0, 1, 1, 3}, zeros[4] = {};
  check::DeviceArray<double> knots(table, 4), dKnots(zeros, 4), out(zeros, 1);
  check::DeviceArray<int> where(check::Values(terms).data(), terms);
  sample<<<1, 1>>>(out.data, (Knot *)knots.data, (Knot *)dKnots.data, where.data);
  if (out.read()[0] != 1.5 * terms)
    check::fail("wrong result");
#ifndef PRIMAL_ONLY
  if (dKnots.read() != check::Values{-600, 300, -200, 100})
    check::fail("wrong gradient");
#endif
  std::puts("PASS");
}
