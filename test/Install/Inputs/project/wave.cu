#include "clad/Differentiator/Differentiator.h"

__global__ void wave(double *out, const double *in) { *out = *in * sin(*in); }

double slopeOfWave(double x) {
  double values[] = {0, x, 1, 0}, *device = nullptr;
  cudaMalloc(&device, sizeof(values));
  cudaMemcpy(device, values, sizeof(values), cudaMemcpyHostToDevice);
  clad::gradient(wave).execute_kernel(1, 1, device, device + 1, device + 2,
                                      device + 3);
  cudaMemcpy(values, device, sizeof(values), cudaMemcpyDeviceToHost);
  cudaFree(device);
  return values[3];
}
