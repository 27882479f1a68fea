// Each cuBLAS rule against finite differences: in both types and pointer modes,
// with every transpose, with gaps, and on a stream of the handle's own.

// REQUIRES: cublas
// RUN: %build %s %cublas -o %t
// RUN: %run %t | FileCheck %s
// CHECK-NOT: FAIL
// CHECK: all passed

// RUN: %dump %s | FileCheck %s --check-prefix=CODE
// CODE: cublasDgemm_v2_effects(*_call,
// CODE: cublasDgemm_v2_pullback(*_call,

#include "check.h"

#include <cublas_v2.h>

// The rules are included after these.
#define T double
#define call 0

enum Routine { Dot,
               Nrm2,
               Axpy,
               Scal,
               Copy,
               Gemv,
               Gemm,
               Routines };

constexpr int M = 4, N = 3, K = 5, Size = 48;

struct Variant {
  Routine routine;
  bool onDevice, transposesA, transposesB, hasGaps;
} variant;

template <class Real>
__global__ void square(Real *values) {
  values[threadIdx.x] *= values[threadIdx.x] * Real(0.1 + 0.01 * threadIdx.x);
}

#define BLAS(name, ...)                 \
  if constexpr (sizeof(Real) == 8)      \
    cublasD##name(handle, __VA_ARGS__); \
  else                                  \
    cublasS##name(handle, __VA_ARGS__)

// x holds alpha and beta, then three buffers. All are overwritten after the call.
template <class Real>
Real f(const Real *x) {
  const Variant v = variant;
  cudaStream_t stream;
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  cublasHandle_t handle;
  cublasCreate(&handle);
  cublasSetStream(handle, stream);
  Real *a, *b, *c, *onDevice, onHost[2] = {x[0], x[1]};
  cudaMalloc(&a, Size * sizeof(Real));
  cudaMalloc(&b, Size * sizeof(Real));
  cudaMalloc(&c, Size * sizeof(Real));
  cudaMalloc(&onDevice, sizeof(onHost));
  cudaMemcpyAsync(onDevice, x, sizeof(onHost), cudaMemcpyDefault, stream);
  cudaMemcpyAsync(a, x + 2, Size * sizeof(Real), cudaMemcpyDefault, stream);
  cudaMemcpyAsync(b, x + 2 + Size, Size * sizeof(Real), cudaMemcpyDefault, stream);
  cudaMemcpyAsync(c, x + 2 + 2 * Size, Size * sizeof(Real), cudaMemcpyDefault, stream);

  cublasSetPointerMode(handle, v.onDevice ? CUBLAS_POINTER_MODE_DEVICE : CUBLAS_POINTER_MODE_HOST);
  Real *alpha = v.onDevice ? onDevice : onHost, *beta = alpha + 1;
  const cublasOperation_t opA = v.transposesA ? CUBLAS_OP_T : CUBLAS_OP_N, opB = v.transposesB ? CUBLAS_OP_T : CUBLAS_OP_N;
  const int gap = v.hasGaps ? 2 : 0, incx = 1 + gap, incy = v.hasGaps ? -2 : 1;
  switch (v.routine) {
  case Dot:
    BLAS(dot, K, a, incx, b, incy, beta);
    break;
  case Nrm2:
    BLAS(nrm2, K, a, incx, beta);
    break;
  case Axpy:
    BLAS(axpy, K, alpha, a, incx, c, incy);
    break;
  case Scal:
    BLAS(scal, K, alpha, c, incx);
    break;
  case Copy:
    BLAS(copy, K, a, incx, c, incy);
    break;
  case Gemv:
    BLAS(gemv, opA, M, K, alpha, a, M + gap, b, incx, beta, c, incy);
    break;
  default:
    BLAS(gemm, opA, opB, M, N, K, alpha, a, (v.transposesA ? K : M) + gap, b, (v.transposesB ? N : K) + gap, beta, c, M + gap);
  }
  cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_HOST);
  cublasSetStream(handle, nullptr);

  square<<<1, Size, 0, stream>>>(a);
  square<<<1, Size, 0, stream>>>(b);
  square<<<1, Size, 0, stream>>>(c);
  square<<<1, 2, 0, stream>>>(onDevice);
  onHost[0] *= onHost[1];
  cudaStreamSynchronize(stream);
  Real results[Size + 2], sum = onHost[0];
  cublasGetVector(Size, sizeof(Real), c, 1, results, 1);
  cublasGetVector(2, sizeof(Real), onDevice, 1, results + Size, 1);
  for (const Real value : results)
    sum += value;
  cublasDestroy(handle);
  cudaStreamDestroy(stream);
  for (Real *buffer : {a, b, c, onDevice})
    cudaFree(buffer);
  return sum;
}

// Conjugate gradients: constant factors and a constant matrix, in a loop.
double solve(const double *x) {
  cublasHandle_t handle;
  cublasCreate(&handle);
  double matrix[K * K], *a, *work;
  for (int i = 0; i < K * K; ++i)
    matrix[i] = i % (K + 1) ? 1.0 / (2 + i % K + i / K) : 2; // NOLINT(bugprone-integer-division): the row
  cudaMalloc(&a, sizeof(matrix));
  cudaMalloc(&work, 4 * K * sizeof(double));
  double *u = work, *r = u + K, *p = r + K, *q = p + K;
  cublasSetVector(K * K, sizeof(double), matrix, 1, a, 1);
  cudaMemset(work, 0, 4 * K * sizeof(double));
  cublasSetVector(K, sizeof(double), x, 1, r, 1);
  cublasDcopy(handle, K, r, 1, p, 1);
  const double one = 1, zero = 0;
  double old, length;
  cublasDdot(handle, K, r, 1, r, 1, &old);
  for (int step = 0; step < 3; ++step) {
    double curvature, now;
    cublasDgemv(handle, CUBLAS_OP_N, K, K, &one, a, K, p, 1, &zero, q, 1);
    cublasDdot(handle, K, p, 1, q, 1, &curvature);
    double factor = old / curvature;
    cublasDaxpy(handle, K, &factor, p, 1, u, 1);
    factor = -factor;
    cublasDaxpy(handle, K, &factor, q, 1, r, 1);
    cublasDdot(handle, K, r, 1, r, 1, &now);
    factor = now / old;
    cublasDscal(handle, K, &factor, p, 1);
    cublasDaxpy(handle, K, &one, r, 1, p, 1);
    old = now;
  }
  cublasDnrm2(handle, K, u, 1, &length);
  cublasDestroy(handle);
  cudaFree(a);
  cudaFree(work);
  return length;
}

// The first product is refused for its leading dimension, and changes nothing.
double retry(const double *x) {
  cublasHandle_t handle;
  cublasCreate(&handle);
  double *a, *c, results[4], sum = 0;
  const double one = 1, half = 0.5;
  cudaMalloc(&a, sizeof(results));
  cudaMalloc(&c, sizeof(results));
  cublasSetVector(4, sizeof(double), x, 1, a, 1);
  cublasSetVector(4, sizeof(double), x + 4, 1, c, 1);
  if (cublasDgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, 2, 2, 2, &one, a, 2, a, 2, &half, c, 1) != CUBLAS_STATUS_INVALID_VALUE)
    check::fail("the call lost its status");
  cublasDgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, 2, 2, 2, &one, a, 2, a, 2, &half, c, 2);
  cublasGetVector(4, sizeof(double), c, 1, results, 1);
  for (const double value : results)
    sum += value * value;
  cublasDestroy(handle);
  cudaFree(a);
  cudaFree(c);
  return sum;
}

int main() {
  CHECK_HOST(retry, 8);
  for (int routine = 0; routine < Routines; ++routine) {
    const int transposes = routine == Gemm ? 4 : routine == Gemv ? 2
                                                                 : 1;
    for (int bits = 0; bits < 4 * transposes; ++bits) {
      variant = {Routine(routine), bool(bits & 1), bool(bits & 4), bool(bits & 8), bool(bits & 2)};
      std::printf("routine %d, variant %d\n", routine, bits);
      CHECK_HOST(f<T>, 2 + 3 * Size);
      CHECK_HOST(f<float>, 2 + 3 * Size);
    }
  }
  CHECK_HOST(solve, K);
  std::puts("all passed");
}
