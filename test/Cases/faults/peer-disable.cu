// Peer access is switched on for a launch and off again before the function returns.

// RUN: %build %s -o %t
// RUN: %run CUCLAD_SIM_DEVICES=2 %t | FileCheck %s
// CHECK: PASS

#include "check.h"

__global__ void wave(double *out, const double *in) { out[threadIdx.x] = sin(in[threadIdx.x]); }

double f(const double *x) {
  int devices = 0;
  cudaGetDeviceCount(&devices);
  const int peer = devices > 1;
  double *in, *out, h[8], sum = 0;
  cudaSetDevice(peer);
  cudaMalloc(&in, sizeof h);
  cudaMemcpy(in, x, sizeof h, cudaMemcpyHostToDevice);
  cudaDeviceSynchronize();
  cudaSetDevice(0);
  if (peer)
    cudaDeviceEnablePeerAccess(peer, 0);
  cudaMalloc(&out, sizeof h);
  wave<<<1, 8>>>(out, in);
  cudaMemcpy(h, out, sizeof h, cudaMemcpyDeviceToHost);
  if (peer)
    cudaDeviceDisablePeerAccess(peer);
  cudaFree(in);
  cudaFree(out);
  for (double each : h)
    sum += each;
  return sum;
}

int main() { return CHECK_HOST(f, 8); }
