// Start-up copies a struct of buffer pointers to the device, and kernels are given that struct.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

constexpr int n = 16;
struct Mesh {
  double *density;
};
Mesh mesh, *deviceMesh;
double *pressure;

__global__ void state(double *p, const Mesh *m) { p[threadIdx.x] = pow(m->density[threadIdx.x], 1.4); }

static double total(const double *device) {
  double host[n], sum = 0;
  cudaMemcpy(host, device, sizeof host, cudaMemcpyDeviceToHost);
  for (int i = 0; i < n; ++i)
    sum += host[i] * (i + 1);
  return sum;
}

double loss(const double *x) {
  cudaMemcpy(mesh.density, x, n * sizeof(double), cudaMemcpyHostToDevice);
  state<<<1, n>>>(pressure, deviceMesh);
  return total(pressure);
}

int main() {
  cudaMalloc(&mesh.density, n * sizeof(double));
  cudaMalloc(&pressure, n * sizeof(double));
  cudaMalloc(&deviceMesh, sizeof mesh);
  cudaMemcpy(deviceMesh, &mesh, sizeof mesh, cudaMemcpyHostToDevice);
  int status = CHECK_HOST(loss, n);
  cudaFree(mesh.density);
  cudaFree(pressure);
  cudaFree(deviceMesh);
  return status;
}
