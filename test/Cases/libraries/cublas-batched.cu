// Several small matrix products in one strided, batched call, as in attention over heads.

// REQUIRES: cublas
// RUN: %build %s %cublas -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

#include <cublas_v2.h>
constexpr int Heads = 3, Length = 5, Width = 4, Each = Length * Width, Scores = Length * Length;

// x holds every head's queries, then every head's keys.
float f(const float *x) {
  cublasHandle_t handle;
  cublasCreate(&handle);
  float *in, *scores, y[Heads * Scores], sum = 0;
  cudaMalloc(&in, 2 * Heads * Each * sizeof(float));
  cudaMalloc(&scores, sizeof y);
  cudaMemcpy(in, x, 2 * Heads * Each * sizeof(float), cudaMemcpyHostToDevice);
  const float scale = 0.5f, zero = 0;
  cublasSgemmStridedBatched(handle, CUBLAS_OP_T, CUBLAS_OP_N, Length, Length, Width, &scale, in + Heads * Each, Width,
                            Each, in, Width, Each, &zero, scores, Length, Scores, Heads);
  cudaMemcpy(y, scores, sizeof y, cudaMemcpyDeviceToHost);
  cudaFree(in);
  cudaFree(scores);
  cublasDestroy(handle);
  for (float v : y)
    sum += std::cos(v);
  return sum;
}

int main() { return CHECK_HOST(f, 2 * Heads * Each); }
