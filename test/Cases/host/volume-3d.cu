// A pitched volume from cudaMalloc3D, filled and read back with cudaMemcpy3D.

// RUN: %build %s -o %t
// RUN: %run CUCLAD_SIM_SEED=1 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=2 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=3 %t | FileCheck %s
// CHECK: PASS

#include "check.h"

constexpr int NX = 6, NY = 5, NZ = 4;

// Attenuates light along z: each voxel's density is replaced by the light that
// leaves it.
__global__ void attenuate(cudaPitchedPtr volume, int nx, int ny, int nz) {
  int i = threadIdx.x, j = threadIdx.y;
  if (i >= nx || j >= ny)
    return;
  char *base = (char *)volume.ptr;
  size_t slicePitch = volume.pitch * ny;
  double light = 1;
  for (int k = 0; k < nz; ++k) {
    double *row = (double *)(base + k * slicePitch + j * volume.pitch);
    light *= exp(-0.3 * row[i]);
    row[i] = light;
  }
}

double f(const double *x) {
  cudaExtent extent = make_cudaExtent(NX * sizeof(double), NY, NZ);
  cudaPitchedPtr volume;
  cudaMalloc3D(&volume, extent);

  cudaMemcpy3DParms upload = {};
  upload.srcPtr = make_cudaPitchedPtr((void *)x, NX * sizeof(double), NX, NY);
  upload.dstPtr = volume;
  upload.extent = extent;
  upload.kind = cudaMemcpyHostToDevice;
  cudaMemcpy3D(&upload);

  attenuate<<<1, dim3(8, 8)>>>(volume, NX, NY, NZ);

  std::vector<double> light(NX * NY * NZ);
  cudaMemcpy3DParms download = {};
  download.srcPtr = volume;
  download.dstPtr =
      make_cudaPitchedPtr(light.data(), NX * sizeof(double), NX, NY);
  download.extent = extent;
  download.kind = cudaMemcpyDeviceToHost;
  cudaMemcpy3D(&download);
  cudaFree(volume.ptr);

  double sum = 0;
  for (size_t i = 0; i < light.size(); ++i)
    sum += (1 + i % 7) * light[i];
  return sum;
}

int main() { return CHECK_HOST(f, NX * NY * NZ); }
