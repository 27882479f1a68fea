// The gradient of a host function mirrors its allocations, copies and launches.

// REQUIRES: cuda
// RUN: %dump %s | FileCheck %s

#include "clad/Differentiator/Differentiator.h"

// A pullback does not repeat the stores that nothing reads back.
// CHECK-LABEL: __global__ void square_pullback(
// CHECK-NOT: {{ out\[.*\] =}}
// CHECK: _d_in[i] +=
__global__ void square(double *out, const double *in) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = in[i] * in[i];
}

// CHECK-LABEL: double run_grad(const double *x, double *_d_x)
// CHECK: // Forward sweep
// CHECK: double *_d_input = {{.*}}shadow(input);
// CHECK: double *_d_output = {{.*}}shadow(output);
// CHECK: launch(square,
// CHECK: // Reverse sweep
// CHECK: clad::custom_derivatives::cudaMemcpy_pullback(
// CHECK: cudaMemcpyDeviceToHost,
// CHECK: start(square_pullback,
// CHECK: clad::custom_derivatives::cudaMemcpy_pullback(
// CHECK: cudaMemcpyHostToDevice, _d_input, _d_x);
double run(const double *x) {
  double *input, *output, result;
  cudaMalloc(&input, sizeof(double));
  cudaMalloc(&output, sizeof(double));
  cudaMemcpy(input, x, sizeof(double), cudaMemcpyHostToDevice);
  square<<<1, 1>>>(output, input);
  cudaMemcpy(&result, output, sizeof(double), cudaMemcpyDeviceToHost);
  cudaFree(input);
  cudaFree(output);
  return result;
}

void request() { clad::gradient(run); }
