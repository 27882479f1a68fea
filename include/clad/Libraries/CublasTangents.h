// Pushforwards for cuBLAS. They are made of the calls that have pullbacks, so
// second derivatives need nothing more.
#pragma once

#include "../Differentiator/Differentiator.h"
#include "Streams.h"

#include <cublas_v2.h>

// The names are cuBLAS's.
// NOLINTBEGIN(readability-identifier-naming)

namespace clad::blas {

/// Calls by name, which a derivative can follow.
template <class T> struct Named;

#define CLAD_CALL(letter, name)                                                \
  template <class... All> static cublasStatus_t name(All... all) {             \
    return cublas##letter##name##_v2(all...);                                  \
  }
#define CLAD_CALLS(T, letter)                                                  \
  template <> struct Named<T> {                                                \
    CLAD_CALL(letter, dot)                                                     \
    CLAD_CALL(letter, nrm2)                                                    \
    CLAD_CALL(letter, axpy)                                                    \
    CLAD_CALL(letter, scal)                                                    \
    CLAD_CALL(letter, copy)                                                    \
    CLAD_CALL(letter, gemv)                                                    \
    CLAD_CALL(letter, gemm)                                                    \
  };
CLAD_CALLS(float, S)
CLAD_CALLS(double, D)
#undef CLAD_CALLS
#undef CLAD_CALL

template <class T> __global__ void assign(T *to, T value) { *to = value; }

template <class T> __global__ void divide_by(T *top, const T *bottom) {
  *top = *bottom == 0 ? 0 : *top / *bottom;
}

/// A handle's stream and pointer mode.
struct Mode {
  cudaStream_t stream;
  bool onHost;
};

CLAD_NONDIFFERENTIABLE inline Mode modeOf(cublasHandle_t handle) {
  cudaStream_t stream = nullptr;
  cublasPointerMode_t pointers = CUBLAS_POINTER_MODE_HOST;
  cublasGetStream(handle, &stream);
  cublasGetPointerMode(handle, &pointers);
  return {detail::streamOfLibrary(stream),
          pointers == CUBLAS_POINTER_MODE_HOST};
}

/// A number where the pointer mode wants it.
template <class T> class Scalar : detail::Immovable {
public:
  Scalar(Mode given, T value) : mode(given), onHost(value) {
    if (mode.onHost)
      return;
    cudaMallocAsync(&onDevice, sizeof(T), mode.stream);
    require_tangent(onDevice);
    assign<<<1, 1, 0, mode.stream>>>(onDevice, value);
  }
  ~Scalar() {
    if (!mode.onHost)
      cudaFreeAsync(onDevice, mode.stream);
  }

  T *get() { return mode.onHost ? &onHost : onDevice; }

private:
  Mode mode;
  T onHost, *onDevice = nullptr;
};

// In all of these, a null tangent is that of a constant. The tangents go first
// where the call overwrites what they need.

template <class T>
cublasStatus_t dot_tangent(cublasHandle_t handle, int n, const T *x, int incx,
                           const T *y, int incy, T *result, cublasHandle_t, int,
                           const T *t_x, int, const T *t_y, int, T *t_result) {
  const Mode mode = modeOf(handle);
  Scalar<T> one(mode, 1), second(mode, 0);
  Named<T>::dot(handle, t_x ? n : 0, t_x ? t_x : x, incx, y, incy, t_result);
  if (t_y)
    Named<T>::dot(handle, n, x, incx, t_y, incy, second.get());
  if (mode.onHost)
    *t_result += *second.get();
  else
    Named<T>::axpy(handle, 1, one.get(), second.get(), 1, t_result, 1);
  return Named<T>::dot(handle, n, x, incx, y, incy, result);
}

template <class T>
cublasStatus_t nrm2_tangent(cublasHandle_t handle, int n, const T *x, int incx,
                            T *result, cublasHandle_t, int, const T *t_x, int,
                            T *t_result) {
  const Mode mode = modeOf(handle);
  Named<T>::dot(handle, t_x && incx > 0 ? n : 0, x, incx, t_x ? t_x : x, incx,
                t_result);
  const cublasStatus_t status = Named<T>::nrm2(handle, n, x, incx, result);
  if (mode.onHost)
    *t_result = *result == 0 ? 0 : *t_result / *result;
  else
    divide_by<<<1, 1, 0, mode.stream>>>(t_result,
                                        static_cast<const T *>(result));
  return status;
}

template <class T>
cublasStatus_t axpy_tangent(cublasHandle_t handle, int n, const T *alpha,
                            const T *x, int incx, T *y, int incy,
                            cublasHandle_t, int, const T *t_alpha, const T *t_x,
                            int, T *t_y, int) {
  if (t_x)
    Named<T>::axpy(handle, n, alpha, t_x, incx, t_y, incy);
  if (t_alpha)
    Named<T>::axpy(handle, n, t_alpha, x, incx, t_y, incy);
  return Named<T>::axpy(handle, n, alpha, x, incx, y, incy);
}

template <class T>
cublasStatus_t scal_tangent(cublasHandle_t handle, int n, const T *alpha, T *x,
                            int incx, cublasHandle_t, int, const T *t_alpha,
                            T *t_x, int) {
  Named<T>::scal(handle, n, alpha, t_x, incx);
  if (t_alpha && incx > 0)
    Named<T>::axpy(handle, n, t_alpha, x, incx, t_x, incx);
  return Named<T>::scal(handle, n, alpha, x, incx);
}

template <class T>
cublasStatus_t copy_tangent(cublasHandle_t handle, int n, const T *x, int incx,
                            T *y, int incy, cublasHandle_t, int, const T *t_x,
                            int, T *t_y, int) {
  if (t_x)
    Named<T>::copy(handle, n, t_x, incx, t_y, incy);
  else if (n > 0)
    cudaMemset2DAsync(t_y, sizeof(T) * detail::greater(std::abs(incy), 1), 0,
                      sizeof(T), incy ? n : 1, modeOf(handle).stream);
  return Named<T>::copy(handle, n, x, incx, y, incy);
}

// t_y = b t_y + t_b y + a op(A) t_x + a op(t_A) x + t_a op(A) x. The first
// product that there is takes b, and with none the vector is scaled.

template <class T>
cublasStatus_t gemv_tangent(cublasHandle_t handle, cublasOperation_t op, int m,
                            int n, const T *alpha, const T *a, int lda,
                            const T *x, int incx, const T *beta, T *y, int incy,
                            cublasHandle_t, cublasOperation_t, int, int,
                            const T *t_alpha, const T *t_a, int, const T *t_x,
                            int, const T *t_beta, T *t_y, int) {
  const Mode mode = modeOf(handle);
  Scalar<T> zero(mode, 0), one(mode, 1);
  const T *keep = beta;
  auto add = [&](const T *factor, const T *matrix, const T *vector) {
    Named<T>::gemv(handle, op, m, n, factor, matrix, lda, vector, incx, keep,
                   t_y, incy);
    keep = one.get();
  };
  if (t_x)
    add(alpha, a, t_x);
  if (t_a)
    add(alpha, t_a, x);
  if (t_alpha || (!t_x && !t_a))
    add(t_alpha ? t_alpha : zero.get(), a, x);
  if (t_beta && m > 0 && n > 0)
    Named<T>::axpy(handle, op == CUBLAS_OP_N ? m : n, t_beta, y, incy, t_y,
                   incy);
  return Named<T>::gemv(handle, op, m, n, alpha, a, lda, x, incx, beta, y,
                        incy);
}

template <class T>
cublasStatus_t
gemm_tangent(cublasHandle_t handle, cublasOperation_t opA,
             cublasOperation_t opB, int m, int n, int k, const T *alpha,
             const T *a, int lda, const T *b, int ldb, const T *beta, T *c,
             int ldc, cublasHandle_t, cublasOperation_t, cublasOperation_t, int,
             int, int, const T *t_alpha, const T *t_a, int, const T *t_b, int,
             const T *t_beta, T *t_c, int) {
  const Mode mode = modeOf(handle);
  Scalar<T> zero(mode, 0), one(mode, 1);
  const T *keep = beta;
  auto add = [&](const T *factor, const T *left, const T *right) {
    Named<T>::gemm(handle, opA, opB, m, n, k, factor, left, lda, right, ldb,
                   keep, t_c, ldc);
    keep = one.get();
  };
  if (t_b)
    add(alpha, a, t_b);
  if (t_a)
    add(alpha, t_a, b);
  if (t_alpha || (!t_a && !t_b))
    add(t_alpha ? t_alpha : zero.get(), a, b);
  for (long j = 0; t_beta && j < n; ++j)
    Named<T>::axpy(handle, m, t_beta, c + j * ldc, 1, t_c + j * ldc, 1);
  return Named<T>::gemm(handle, opA, opB, m, n, k, alpha, a, lda, b, ldb, beta,
                        c, ldc);
}

} // namespace clad::blas

namespace clad::custom_derivatives {

#define CLAD_RULE_IN(T, routine, name)                                         \
  template <class... All>                                                      \
  CLAD_SKIPS_CONSTANTS ValueAndPushforward<cublasStatus_t, cublasStatus_t>     \
  routine##_pushforward(All... all) {                                          \
    return {blas::name##_tangent<T>(all...), CUBLAS_STATUS_SUCCESS};           \
  }
#define CLAD_RULE(name)                                                        \
  CLAD_RULE_IN(float, cublasS##name##_v2, name)                                \
  CLAD_RULE_IN(double, cublasD##name##_v2, name)
CLAD_RULE(dot)
CLAD_RULE(nrm2)
CLAD_RULE(axpy)
CLAD_RULE(scal)
CLAD_RULE(copy)
CLAD_RULE(gemv)
CLAD_RULE(gemm)
#undef CLAD_RULE
#undef CLAD_RULE_IN

} // namespace clad::custom_derivatives

// NOLINTEND(readability-identifier-naming)
