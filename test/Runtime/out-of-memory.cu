// Whichever allocation fails, the caller gets an error, nothing leaks, and the next
// call works.
// REQUIRES: cuda
// RUN: %build-sim --no-plugin %s -o %t
// RUN: sh -c 'for n in $(seq 1 24); do %run-sim CUCLAD_SIM_FAIL_ALLOC=$n %t || exit; done' \
// RUN:   | FileCheck %s --implicit-check-not=FAIL
// CHECK-DAG: bytes for a shadow: out of memory
// CHECK-DAG: user.cu:12: allocating 512 bytes for a snapshot: out of memory
// CHECK-DAG: bytes for a kernel's sums: out of memory
// CHECK-DAG: bytes for staging a copy: out of memory
// CHECK-DAG: PASS

#include "Inputs/mix.h"

double f(const double *x, double *d_x) {
  clad::Run run;
  Pair u(run);
  double y[N], d_y[N] = {};
  run.cudaMemcpy(u.p, x, Bytes, Up);
  for (int step = 0; step < 7; ++step)
    forward(run, u.p, u.d, u.p, u.d, x[N]);
  run.cudaMemcpy(y, u.p, Bytes, Down);
  run.cudaFree(u.p);
  const double loss = halfSquares(y, d_y);
  cudaMemcpy_pullback(y, u.p, Bytes, Down, d_y, u.d);
  for (int step = 0; step < 7; ++step)
    reverse(run, x[N], &d_x[N]);
  cudaMemcpy_pullback(u.p, x, Bytes, Up, u.d, d_x);
  run.finish();
  return loss;
}

int main() {
  // Small, so that failures fall within replays too.
  clad::set_memory_budget(4 * Bytes);
  try {
    checkGradient(N + 1, f);
    EXPECT(!"an allocation failed");
  } catch (const clad::Error &error) {
    EXPECT(error.code() == cudaErrorMemoryAllocation);
    std::puts(error.what());
    cudaGetLastError();
  }
  checkGradient(N + 1, f);
  return pass();
}
