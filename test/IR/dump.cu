// -fdump-ir prints text that cuclad-opt reads back unchanged, and from which it
// makes the same gradient as the plugin.
//
// REQUIRES: cuda
// RUN: %dump %s -Xclang -plugin-arg-clad -Xclang -fdump-ir > %t.all
// RUN: sed '/^static __global__/,$d' %t.all > %t.ir
// RUN: FileCheck %s < %t.ir
// CHECK: // ----- after inline-root
// CHECK: type !Weights: Record
// CHECK: kernel @scale(
// CHECK: Alloc {{.*}} // "dump.cu:{{[0-9]+}}"
// CHECK: Launch @scale
// CHECK: // ----- after repair-scopes: no change
// CHECK: // ----- after reverse
// CHECK: LaunchPullback @scale
// CHECK: global @tile: double[32] <Where = Shared>
// CHECK: // ----- after lower-to-runtime
//
// RUN: %cuclad-opt %t.ir | grep . > %t.again
// RUN: sed 's|  // "[^"]*"$||' %t.ir | grep . | diff - %t.again
//
// RUN: %dump %s -Xclang -plugin-arg-clad -Xclang -fdump-ir=converge-barriers > %t.one
// RUN: sed '/^static __global__/,$d' %t.one \
// RUN:   | %cuclad-opt --differentiate --optimize --lower --emit=cuda \
// RUN:   | sed -n '/Forward sweep/,/^}/p' > %t.body
// RUN: grep atomic %t.body
// RUN: sed -n '/scale_pullback_general(/,/^}/p' %t.one | sed -n '/Forward sweep/,/^}/p' \
// RUN:   | diff - %t.body
//
// RUN: not %dump %s -Xclang -plugin-arg-clad -Xclang -fdump-ir=inlin 2>&1 \
// RUN:   | FileCheck %s --check-prefix=UNKNOWN
// UNKNOWN: error: {{.*}}'-fdump-ir=inlin'

#include "clad/Differentiator/Differentiator.h"

struct Weights {
  double own, other;
};

__global__ void scale(double *out, const double *in, Weights w) {
  __shared__ double tile[32];
  tile[threadIdx.x] = sin(in[threadIdx.x]);
  __syncthreads();
  out[threadIdx.x] = w.own * tile[threadIdx.x] + w.other * tile[31 - threadIdx.x];
}

double loss(const double *x) {
  double *u, first;
  cudaMalloc(&u, 64 * sizeof(double));
  cudaMemcpy(u, x, 32 * sizeof(double), cudaMemcpyHostToDevice);
  const Weights w = {0.25, x[0]};
  for (int step = 0; step < 3; ++step)
    scale<<<1, 32>>>(u + 32, u, w);
  cudaMemcpy(&first, u + 32, sizeof(double), cudaMemcpyDeviceToHost);
  cudaFree(u);
  return first;
}

void request() { clad::gradient(loss); }
