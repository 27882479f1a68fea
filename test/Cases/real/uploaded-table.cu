// A host function uploads a table of meshes, each with a pointer to its vertices.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

struct Mesh {
  const double *vertices;
  int count;
};

__global__ void lengths(double *out, const Mesh *meshes) {
  const Mesh &mesh = meshes[threadIdx.x];
  double sum = 0;
  for (int i = 0; i < mesh.count; ++i)
    sum += mesh.vertices[i] * mesh.vertices[i];
  out[threadIdx.x] = sqrt(sum);
}

double scene(const double *x) {
  double *vertices, *out, result[2];
  Mesh *table;
  cudaMalloc(&vertices, 7 * sizeof(double));
  cudaMalloc(&out, sizeof result);
  cudaMalloc(&table, 2 * sizeof(Mesh));
  cudaMemcpy(vertices, x, 7 * sizeof(double), cudaMemcpyHostToDevice);
  Mesh meshes[] = {{vertices, 3}, {vertices + 3, 4}};
  cudaMemcpy(table, meshes, sizeof meshes, cudaMemcpyHostToDevice);
  lengths<<<1, 2>>>(out, table);
  cudaMemcpy(result, out, sizeof result, cudaMemcpyDeviceToHost);
  cudaFree(vertices);
  cudaFree(out);
  cudaFree(table);
  return result[0] * result[1];
}

int main() { return CHECK_HOST(scene, 7); }
