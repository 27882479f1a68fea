// Each pushforward for cuBLAS, in both pointer modes, and its gradient.

// REQUIRES: cublas
// RUN: %build -O0 %s %cublas -o %t
// RUN: %run %t | FileCheck %s
// CHECK-COUNT-4: PASS

#define MODE_TANGENT
#include "check.h"

#include <cublas_v2.h>

constexpr int N = 3, Inputs = 2 * N * N + 2;
cublasHandle_t handle;
bool onDevice;

double *upload(const double *from, int count) {
  double *to;
  cudaMalloc(&to, count * sizeof(double));
  cudaMemcpy(to, from, count * sizeof(double), cudaMemcpyHostToDevice);
  return to;
}

double f(const double *x) {
  const double fixed[N * N] = {1, 2, 0, -1, 1, 3, 0.5, 0, 1};
  double *a = upload(x, N * N), *b = upload(x + N * N, N * N), *k = upload(fixed, N * N);
  double *c = upload(x + 1, N * N), *y = upload(x + 2, N);
  double onHost[] = {x[Inputs - 2], x[Inputs - 1], 0, 0}, *stored = upload(onHost, 4);
  double *alpha = onDevice ? stored : onHost, *beta = alpha + 1;
  const double *half = onDevice ? k + 6 : fixed + 6;

  cublasDgemm(handle, CUBLAS_OP_N, CUBLAS_OP_T, N, N, N, alpha, a, N, b, N, beta, c, N);
  cublasDgemm(handle, CUBLAS_OP_T, CUBLAS_OP_N, 2, N, 2, half, k, N, k, N, half, c, N);
  cublasDgemv(handle, CUBLAS_OP_T, N, N, alpha, c, N, a, N, beta, y, -1);
  cublasDaxpy(handle, N, beta, y, 1, b, 2);
  cublasDscal(handle, N, alpha, b, 3);
  cublasDcopy(handle, 2, k, 1, b + 1, 4);
  cublasDcopy(handle, 2, y, 1, c, 2);
  cublasDdot(handle, N * N, b, 1, c, 1, alpha + 2);
  cublasDnrm2(handle, N, b, 2, alpha + 3);

  if (onDevice)
    cudaMemcpy(onHost, stored, sizeof onHost, cudaMemcpyDeviceToHost);
  for (double *each : {a, b, k, c, y, stored})
    cudaFree(each);
  return onHost[2] / 100 + onHost[3];
}

int main() {
  cublasCreate(&handle);
  for (const bool mode : {false, true}) {
    onDevice = mode;
    cublasSetPointerMode(handle, mode ? CUBLAS_POINTER_MODE_DEVICE : CUBLAS_POINTER_MODE_HOST);
    CHECK_HOST(f, Inputs);
    check::hostHessian(f, Inputs, clad::gradient(f, "x"), clad::hvp(f, "x"));
  }
  cublasDestroy(handle);
}
