// How generated kernels accumulate and keep their loops' values, what the
// switches undo, and what the remarks say.

// REQUIRES: cuda
// RUN: %dump -Rpass=clad -Rpass-missed=clad -Xclang -verify %s > %t
// RUN: FileCheck %s --implicit-check-not='{{malloc|new }}' < %t

// RUN: %dump -Xclang -plugin-arg-clad -Xclang -fno-ownership %s \
// RUN:   | FileCheck %s --check-prefix=NO-OWNERSHIP
// RUN: %dump -Xclang -plugin-arg-clad -Xclang -fno-reductions %s \
// RUN:   | FileCheck %s --check-prefix=NO-REDUCTIONS --implicit-check-not='{{block_add|warp_add}}'
// RUN: %dump -Xclang -plugin-arg-clad -Xclang -fno-checkpoints %s \
// RUN:   | FileCheck %s --check-prefix=NO-CHECKPOINTS --implicit-check-not='{{Checkpoints|malloc|new }}'

#include "clad/Differentiator/Differentiator.h"

// CHECK-LABEL: owned_grad_0_1(
// CHECK-NOT: atomic
// CHECK: _d_in[i] +=
// CHECK-NOT: atomic
// Where buffers overlap or the launch has more dimensions, no thread owns it.
// CHECK-LABEL: owned_grad_0_1_general(
// CHECK-NOT: __restrict__
// CHECK: clad::atomic_add(_d_in + i,
// NO-OWNERSHIP-LABEL: owned_grad_0_1(
// NO-OWNERSHIP-NOT: {{_d_in\[.*\] \+=|__global__}}
// NO-OWNERSHIP: clad::atomic_add(_d_in + i,
__global__ void owned(double *out, const double *in, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n)
    out[i] = sin(in[i]); // expected-remark {{this read's adjoint is a plain add, as no other thread touches its address [-Rpass=clad]}}
}

// Each read alone has one thread to an address, but the three overlap.
// CHECK-LABEL: stencil_grad_0_1(
// CHECK-NOT: {{_d_in\[.*\] [-+]?=}}
// CHECK-LABEL: stencil_grad_0_1_general(
// CHECK-NOT: {{_d_in\[.*\] [-+]?=}}
__global__ void stencil(double *out, const double *in, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i > 0 && i < n - 1)
    out[i] = in[i - 1] - 2 * in[i] + in[i + 1]; // expected-remark + {{this read's adjoint is}}
}

// CHECK-LABEL: uniform_grad(
// CHECK-NOT: __global__
// CHECK: clad::block_add(_d_scale,
// NO-REDUCTIONS-LABEL: uniform_grad(
// NO-REDUCTIONS-NOT: __global__
// NO-REDUCTIONS: clad::atomic_add(_d_scale,
__global__ void uniform(double *out, const double *scale) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = i * scale[0]; // expected-remark {{this read's adjoint is a sum over the block and one atomic, as all threads share its address [-Rpass=clad]}}
}

// CHECK-LABEL: gather_grad_0_1(
// CHECK-NOT: __global__
// CHECK: clad::atomic_add(_d_in +
__global__ void gather(double *out, const double *in, const int *source) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = in[i + source[i]]; // expected-remark {{this read's adjoint is an atomic, as other threads may touch its address [-Rpass-missed=clad]}}
}

// CHECK-LABEL: recurrence_grad_0_1(
// CHECK: clad::Checkpoints<
// CHECK-NOT: DeviceTape
// NO-CHECKPOINTS-LABEL: recurrence_grad_0_1(
// NO-CHECKPOINTS: clad::DeviceTape [[TAPE:[_a-z0-9]+]](
// NO-CHECKPOINTS: [[TAPE]].push(state);
__global__ void recurrence(double *out, const double *in, int steps) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  double state = in[i];           // expected-remark {{a plain add}}
  for (int t = 0; t < steps; ++t) // expected-remark {{the reverse sweep replays this loop's trips [-Rpass=clad]}} expected-remark {{one checkpoint serves 8}} expected-remark {{'state' is saved for the reverse sweep, in a local array}}
    state = sin(state);
  out[i] = state;
}

void requests() {
  clad::gradient(owned, "out, in");
  clad::gradient(stencil, "out, in");
  clad::gradient(uniform);
  clad::gradient(gather, "out, in");
  clad::gradient(recurrence, "out, in");
}
