// Errors that only the device pass, or relocatable device code, can show.

// REQUIRES: cuda
// RUN: %cuclad -fsyntax-only --cuda-device-only -Xclang -verify %s
// RUN: %cuclad -fsyntax-only --cuda-host-only -fgpu-rdc -DNESTED -Xclang -verify=nested %s

#include "clad/Differentiator/Differentiator.h"

__device__ float waits(float x) {
  // expected-error@+2 {{cannot differentiate a barrier outside the gradient of a kernel}}
  // expected-note@+1 {{request the gradient of the whole kernel}}
  __syncthreads();
  return x * x;
}

__global__ void requestsOnDevice() { clad::gradient(waits); } // expected-note {{in 'waits', whose gradient is requested here}}

#ifdef NESTED
__global__ void child(float *x) { *x *= *x; }

__global__ void parent(float *x) {
  // nested-error@+2 {{cannot differentiate a launch from device code}}
  // nested-note@+1 {{launch the kernel from the host}}
  child<<<1, 1>>>(x);
}

void request() { clad::gradient(parent); } // nested-note {{in kernel 'parent', whose gradient is requested here}}
#endif
