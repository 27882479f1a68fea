// Rules for cuBLAS, in float and double. Each adjoint is made of cuBLAS calls,
// on the stream and in the pointer mode that the handle had at the time.
#pragma once

#include "../Differentiator/Differentiator.h"
#include "Streams.h"

#include <cublas_v2.h>

// The names are cuBLAS's.
// NOLINTBEGIN(readability-identifier-naming)

namespace clad::blas {

template <class T> struct Routines;

#define CLAD_ROUTINES(T, letter)                                               \
  template <> struct Routines<T> {                                             \
    static constexpr auto dot = cublas##letter##dot_v2_64;                     \
    static constexpr auto nrm2 = cublas##letter##nrm2_v2;                      \
    static constexpr auto axpy = cublas##letter##axpy_v2;                      \
    static constexpr auto scal = cublas##letter##scal_v2;                      \
    static constexpr auto ger = cublas##letter##ger_v2;                        \
    static constexpr auto gemv = cublas##letter##gemv_v2;                      \
    static constexpr auto gemm = cublas##letter##gemm_v2;                      \
    static constexpr auto gemms = cublas##letter##gemmStridedBatched;          \
    static constexpr auto geam = cublas##letter##geam;                         \
  };
CLAD_ROUTINES(float, S)
CLAD_ROUTINES(double, D)
#undef CLAD_ROUTINES

struct Settings {
  cudaStream_t stream = nullptr;
  cublasPointerMode_t pointers = CUBLAS_POINTER_MODE_HOST;
  cublasMath_t math = CUBLAS_DEFAULT_MATH;

  void read(cublasHandle_t handle) {
    cublasGetStream(handle, &stream);
    cublasGetPointerMode(handle, &pointers);
    cublasGetMathMode(handle, &math);
  }

  void apply(cublasHandle_t handle, const Settings &now) const {
    // This also takes away the user's workspace, so only if need be.
    if (stream != now.stream)
      cublasSetStream(handle, stream);
    cublasSetPointerMode(handle, pointers);
    cublasSetMathMode(handle, math);
  }
};

/// A call that fails has done nothing, and is not reversed.
struct Result {
  cublasStatus_t status = CUBLAS_STATUS_SUCCESS;
};

/// Starts an `_effects`.
inline void begin(Call &call, cublasHandle_t handle) {
  Settings &settings = call.state<Settings>();
  settings.read(handle);
  call.on(detail::streamOfLibrary(settings.stream));
}

/// The pullback reads \p data, if it has to find the adjoint of any of \p
/// others.
template <class T>
void readsFor(Call &call, std::initializer_list<const void *> others,
              const T *data, long count) {
  for (const void *other : others)
    if (call.hasAdjoint(other) && count > 0)
      call.reads(data, count);
}

inline long span(int count, int step) {
  return count > 0 ? 1 + (count - 1) * std::labs(step) : 0;
}
inline long area(int rows, int columns, int stride) {
  return columns > 0 ? long(columns - 1) * stride + rows : 0;
}

template <class T> __global__ void divide(T *quotient, const T *top) {
  *quotient = *quotient == 0 ? 0 : *top / *quotient;
}

/// Gives a handle its old settings for the length of a pullback. A scalar is a
/// pointer to the host's memory or the device's, as the pointer mode says.
template <class T> class Reversal : public Routines<T>, detail::Immovable {
public:
  Reversal(Call &current, cublasHandle_t library)
      : call(current), handle(library), then(current.state<Settings>()) {
    now.read(handle);
    then.apply(handle, now);
  }
  ~Reversal() { now.apply(handle, then); }

  template <class Routine, class... Arguments>
  void operator()(Routine routine, Arguments... arguments) {
    if (const cublasStatus_t status = routine(handle, arguments...))
      call.fail(cublasGetStatusString(status));
  }

  bool onHost() const { return then.pointers == CUBLAS_POINTER_MODE_HOST; }
  const T *zero() { return constants(); }
  const T *one() { return constants() + 1; }
  T *scalar() { return onHost() ? &hostScalar : call.scratch<T>(1); }

  /// Several threads would add to one place.
  void requireStep(int count, int step) {
    if (step == 0 && count > 1)
      call.fail("a vector that carries a derivative has an increment of zero");
  }

  /// to += factor * from
  void add(int count, const T *factor, const T *from, int fromStep, T *to,
           int toStep) {
    if (!to)
      return;
    requireStep(count, toStep);
    (*this)(this->axpy, count, factor, from, fromStep, to, toStep);
  }

  /// *sum += x . y
  void addDot(T *sum, long count, const T *x, int xStep, const T *y,
              int yStep) {
    if (!sum || count <= 0)
      return;
    T *term = scalar();
    (*this)(this->dot, count, x, xStep, y, yStep, term);
    if (onHost())
      *sum += *term;
    else
      add(1, one(), term, 1, sum, 1);
  }

  /// A copy without gaps between its columns, unless there are none.
  const T *packed(int rows, int columns, const T *matrix, int stride) {
    if (stride == rows)
      return matrix;
    T *copy = call.scratch<T>(size_t(rows) * columns);
    detail::check(cudaMemcpy2DAsync(copy, rows * sizeof(T), matrix,
                                    stride * sizeof(T), rows * sizeof(T),
                                    columns, cudaMemcpyDefault, call.stream()),
                  "packing a matrix");
    return copy;
  }

  void clear(int rows, int columns, T *matrix, long stride) {
    detail::check(stride == rows
                      ? cudaMemsetAsync(matrix, 0, sizeof(T) * rows * columns,
                                        call.stream())
                      : cudaMemset2DAsync(matrix, stride * sizeof(T), 0,
                                          rows * sizeof(T), columns,
                                          call.stream()),
                  "zeroing an adjoint");
  }

  void clearScalar(T *value) {
    if (onHost())
      *value = 0;
    else
      clear(1, 1, value, 1);
  }

  /// A vector is one row, with its increment as the stride.
  void scale(int rows, int columns, const T *factor, T *matrix, int stride) {
    if (onHost() && *factor == 0)
      clear(rows, columns, matrix, stride);
    else if (!onHost() || *factor != 1)
      (*this)(this->geam, CUBLAS_OP_N, CUBLAS_OP_N, rows, columns, factor,
              matrix, stride, zero(), matrix, stride, matrix, stride);
  }

  Call &call;

private:
  const T *constants() {
    static const T values[] = {0, 1};
    if (onHost())
      return values;
    if (!onDevice) {
      onDevice = call.scratch<T>(2);
      detail::check(cudaMemcpyAsync(onDevice, values, sizeof(values),
                                    cudaMemcpyDefault, call.stream()),
                    "uploading constants");
    }
    return onDevice;
  }

  cublasHandle_t handle;
  Settings then, now;
  T hostScalar = 0, *onDevice = nullptr;
};

// r = x . y:  d_x += d_r y;  d_y += d_r x

template <class T>
void dot_effects(Call &call, cublasHandle_t handle, int n, const T *x, int incx,
                 const T *y, int incy, T *) {
  begin(call, handle);
  readsFor(call, {y}, x, span(n, incx));
  readsFor(call, {x}, y, span(n, incy));
}

template <class T>
void dot_pullback(Call &call, cublasHandle_t handle, int n, const T *x,
                  int incx, const T *y, int incy, T *, T *d_x, T *d_y,
                  T *d_result) {
  if (!d_result)
    return;
  Reversal<T> blas(call, handle);
  blas.add(n, d_result, y, incy, d_x, incx);
  blas.add(n, d_result, x, incx, d_y, incy);
  blas.clearScalar(d_result);
}

// r = |x|:  d_x += d_r x / r, or nothing where r is zero

template <class T>
void nrm2_effects(Call &call, cublasHandle_t handle, int n, const T *x,
                  int incx, T *) {
  begin(call, handle);
  readsFor(call, {x}, x, span(n, incx));
}

template <class T>
void nrm2_pullback(Call &call, cublasHandle_t handle, int n, const T *x,
                   int incx, T *, T *d_x, T *d_result) {
  if (!d_result)
    return;
  Reversal<T> blas(call, handle);
  if (d_x && n > 0 && incx > 0) {
    T *factor = blas.scalar();
    blas(blas.nrm2, n, x, incx, factor);
    void *arguments[] = {&factor, &d_result};
    if (blas.onHost())
      *factor = *factor == 0 ? 0 : *d_result / *factor;
    else
      cudaLaunchKernel(divide<T>, 1, 1, arguments, 0, call.stream());
    blas.add(n, factor, x, incx, d_x, incx);
  }
  blas.clearScalar(d_result);
}

// y += a x:  d_a += d_y . x;  d_x += a d_y

template <class T>
void axpy_effects(Call &call, cublasHandle_t handle, int n, const T *alpha,
                  const T *x, int incx, T *y, int incy) {
  begin(call, handle);
  call.writes(y, span(n, incy));
  call.reads(alpha, 1);
  readsFor(call, {alpha}, x, span(n, incx));
}

template <class T>
void axpy_pullback(Call &call, cublasHandle_t handle, int n, const T *alpha,
                   const T *x, int incx, T *, int incy, T *d_alpha, T *d_x,
                   T *d_y) {
  if (!d_y)
    return;
  Reversal<T> blas(call, handle);
  blas.addDot(d_alpha, n, d_y, incy, x, incx);
  blas.add(n, alpha, d_y, incy, d_x, incx);
}

// x *= a:  d_a += d_x . x;  d_x *= a

template <class T>
void scal_effects(Call &call, cublasHandle_t handle, int n, const T *alpha,
                  T *x, int incx) {
  begin(call, handle);
  call.writes(x, span(n, incx));
  call.reads(alpha, 1);
  readsFor(call, {alpha}, x, span(n, incx));
}

template <class T>
void scal_pullback(Call &call, cublasHandle_t handle, int n, const T *alpha,
                   T *x, int incx, T *d_alpha, T *d_x) {
  if (!d_x || incx <= 0)
    return;
  Reversal<T> blas(call, handle);
  blas.addDot(d_alpha, n, d_x, incx, x, incx);
  blas(blas.scal, n, alpha, d_x, incx);
}

// y = x:  d_x += d_y;  d_y = 0

template <class T>
void copy_effects(Call &call, cublasHandle_t handle, int n, const T *, int,
                  T *y, int incy) {
  begin(call, handle);
  call.writes(y, span(n, incy));
}

template <class T>
void copy_pullback(Call &call, cublasHandle_t handle, int n, const T *,
                   int incx, T *, int incy, T *d_x, T *d_y) {
  if (!d_y || n <= 0 || (d_x == d_y && incx == incy))
    return;
  Reversal<T> blas(call, handle);
  blas.requireStep(n, incy);
  blas.add(n, blas.one(), d_y, incy, d_x, incx);
  blas.clear(1, n, d_y, detail::greater(std::abs(incy), 1));
}

inline cublasOperation_t flipped(cublasOperation_t op) {
  return op == CUBLAS_OP_N ? CUBLAS_OP_T : CUBLAS_OP_N;
}

// y = a op(A) x + b y:  d_op(A) += a d_y x';  d_x += a op(A)' d_y;
//                       d_a += d_y . op(A) x;  d_b += d_y . y;  d_y *= b

template <class T>
void gemv_effects(Call &call, cublasHandle_t handle, cublasOperation_t op,
                  int m, int n, const T *alpha, const T *a, int lda, const T *x,
                  int incx, const T *beta, T *y, int incy) {
  begin(call, handle);
  call.writes(y, span(op == CUBLAS_OP_N ? m : n, incy));
  call.reads(alpha, 1);
  call.reads(beta, 1);
  readsFor(call, {alpha, x}, a, area(m, n, lda));
  readsFor(call, {alpha, a}, x, span(op == CUBLAS_OP_N ? n : m, incx));
  readsFor(call, {beta}, y, span(op == CUBLAS_OP_N ? m : n, incy));
}

template <class T>
void gemv_pullback(Call &call, cublasHandle_t handle, cublasOperation_t op,
                   int m, int n, const T *alpha, const T *a, int lda,
                   const T *x, int incx, const T *beta, T *y, int incy,
                   T *d_alpha, T *d_a, T *d_x, T *d_beta, T *d_y) {
  if (!d_y || m <= 0 || n <= 0)
    return;
  Reversal<T> blas(call, handle);
  const int length = op == CUBLAS_OP_N ? m : n;
  if (d_a && op == CUBLAS_OP_N)
    blas(blas.ger, m, n, alpha, d_y, incy, x, incx, d_a, lda);
  else if (d_a)
    blas(blas.ger, m, n, alpha, x, incx, d_y, incy, d_a, lda);
  if (d_x)
    blas(blas.gemv, flipped(op), m, n, alpha, a, lda, d_y, incy, blas.one(),
         d_x, incx);
  if (d_alpha) {
    T *product = call.scratch<T>(length);
    blas(blas.gemv, op, m, n, blas.one(), a, lda, x, incx, blas.zero(), product,
         1);
    blas.addDot(d_alpha, length, d_y, incy, product, 1);
  }
  blas.addDot(d_beta, length, d_y, incy, y, incy);
  blas.scale(1, length, beta, d_y, std::abs(incy));
}

// C = a op(A) op(B) + b C:  d_op(A) += a d_C op(B)';  d_op(B) += a op(A)' d_C;
//                           d_a += d_C . op(A) op(B);  d_b += d_C . C;  d_C *=
//                           b

template <class T>
void gemm_effects(Call &call, cublasHandle_t handle, cublasOperation_t opA,
                  cublasOperation_t opB, int m, int n, int k, const T *alpha,
                  const T *a, int lda, const T *b, int ldb, const T *beta, T *c,
                  int ldc) {
  begin(call, handle);
  call.writes(c, area(m, n, ldc));
  call.reads(alpha, 1);
  call.reads(beta, 1);
  readsFor(call, {alpha, b}, a,
           opA == CUBLAS_OP_N ? area(m, k, lda) : area(k, m, lda));
  readsFor(call, {alpha, a}, b,
           opB == CUBLAS_OP_N ? area(k, n, ldb) : area(n, k, ldb));
  readsFor(call, {beta}, c, area(m, n, ldc));
}

template <class T>
void gemm_pullback(Call &call, cublasHandle_t handle, cublasOperation_t opA,
                   cublasOperation_t opB, int m, int n, int k, const T *alpha,
                   const T *a, int lda, const T *b, int ldb, const T *beta,
                   T *c, int ldc, T *d_alpha, T *d_a, T *d_b, T *d_beta,
                   T *d_c) {
  if (!d_c || m <= 0 || n <= 0)
    return;
  Reversal<T> blas(call, handle);
  if (d_a && k > 0 && opA == CUBLAS_OP_N)
    blas(blas.gemm, CUBLAS_OP_N, flipped(opB), m, k, n, alpha, d_c, ldc, b, ldb,
         blas.one(), d_a, lda);
  else if (d_a && k > 0)
    blas(blas.gemm, opB, CUBLAS_OP_T, k, m, n, alpha, b, ldb, d_c, ldc,
         blas.one(), d_a, lda);
  if (d_b && k > 0 && opB == CUBLAS_OP_N)
    blas(blas.gemm, flipped(opA), CUBLAS_OP_N, k, n, m, alpha, a, lda, d_c, ldc,
         blas.one(), d_b, ldb);
  else if (d_b && k > 0)
    blas(blas.gemm, CUBLAS_OP_T, opA, n, k, m, alpha, d_c, ldc, a, lda,
         blas.one(), d_b, ldb);

  const long count = long(m) * n;
  const T *seed = d_alpha || d_beta ? blas.packed(m, n, d_c, ldc) : nullptr;
  if (d_alpha && k > 0) {
    T *product = call.scratch<T>(count);
    blas(blas.gemm, opA, opB, m, n, k, blas.one(), a, lda, b, ldb, blas.zero(),
         product, m);
    blas.addDot(d_alpha, count, seed, 1, product, 1);
  }
  if (d_beta)
    blas.addDot(d_beta, count, seed, 1, blas.packed(m, n, c, ldc), 1);
  blas.scale(m, n, beta, d_c, ldc);
}

// The same for each of a batch of products, a stride apart

template <class T>
void gemms_effects(Call &call, cublasHandle_t handle, cublasOperation_t opA,
                   cublasOperation_t opB, int m, int n, int k, const T *alpha,
                   const T *a, int lda, long long strideA, const T *b, int ldb,
                   long long strideB, const T *beta, T *c, int ldc,
                   long long strideC, int count) {
  begin(call, handle);
  call.reads(alpha, 1);
  call.reads(beta, 1);
  auto readsAll = [&](std::initializer_list<const void *> others,
                      const T *first, long each, long stride) {
    const long last = (count - 1) * stride;
    if (count > 0 && each > 0)
      readsFor(call, others, last < 0 ? first + last : first,
               std::labs(last) + each);
  };
  readsAll({alpha, b}, a,
           opA == CUBLAS_OP_N ? area(m, k, lda) : area(k, m, lda), strideA);
  readsAll({alpha, a}, b,
           opB == CUBLAS_OP_N ? area(k, n, ldb) : area(n, k, ldb), strideB);
  readsAll({beta}, c, area(m, n, ldc), strideC);
}

template <class T>
void gemms_pullback(Call &call, cublasHandle_t handle, cublasOperation_t opA,
                    cublasOperation_t opB, int m, int n, int k, const T *alpha,
                    const T *a, int lda, long long strideA, const T *b, int ldb,
                    long long strideB, const T *beta, T *c, int ldc,
                    long long strideC, int count, T *d_alpha, T *d_a, T *d_b,
                    T *d_beta, T *d_c) {
  if (!d_c || m <= 0 || n <= 0 || count <= 0)
    return;
  const bool plainA = opA == CUBLAS_OP_N, plainB = opB == CUBLAS_OP_N;
  // One call adds to all the adjoints at once, so they must not overlap.
  if (d_alpha || d_beta || k <= 0 || ldc != m || strideC != long(m) * n ||
      (d_a && strideA < (plainA ? area(m, k, lda) : area(k, m, lda))) ||
      (d_b && strideB < (plainB ? area(k, n, ldb) : area(n, k, ldb)))) {
    for (long i = count; i-- > 0;)
      gemm_pullback(call, handle, opA, opB, m, n, k, alpha, a + i * strideA,
                    lda, b + i * strideB, ldb, beta, c + i * strideC, ldc,
                    d_alpha, d_a ? d_a + i * strideA : nullptr,
                    d_b ? d_b + i * strideB : nullptr, d_beta,
                    d_c + i * strideC);
    return;
  }
  Reversal<T> blas(call, handle);
  if (d_a && plainA)
    blas(blas.gemms, CUBLAS_OP_N, flipped(opB), m, k, n, alpha, d_c, ldc,
         strideC, b, ldb, strideB, blas.one(), d_a, lda, strideA, count);
  else if (d_a)
    blas(blas.gemms, opB, CUBLAS_OP_T, k, m, n, alpha, b, ldb, strideB, d_c,
         ldc, strideC, blas.one(), d_a, lda, strideA, count);
  if (d_b && plainB)
    blas(blas.gemms, flipped(opA), CUBLAS_OP_N, k, n, m, alpha, a, lda, strideA,
         d_c, ldc, strideC, blas.one(), d_b, ldb, strideB, count);
  else if (d_b)
    blas(blas.gemms, CUBLAS_OP_T, opA, n, k, m, alpha, d_c, ldc, strideC, a,
         lda, strideA, blas.one(), d_b, ldb, strideB, count);
  blas.scale(m, n * count, beta, d_c, ldc);
}

/// What cuBLAS's own copies to and from the host come to.
inline cublasStatus_t transfer(int rows, int columns, int bytes,
                               const void *from, int fromStride, void *to,
                               int toStride, cudaMemcpyKind kind) {
  if (rows < 0 || columns < 0 || bytes <= 0 || fromStride < rows ||
      toStride < rows)
    return CUBLAS_STATUS_INVALID_VALUE;
  const size_t size = bytes;
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
  // The library's copy waits for the blocking streams, as ours would not.
  cudaError_t status =
      cudaMemcpy2DAsync(to, size * toStride, from, size * fromStride,
                        size * rows, columns, kind, cudaStreamLegacy);
  if (!status)
    status = cudaStreamSynchronize(cudaStreamLegacy);
#else
  const cudaError_t status =
      fromStride == rows && toStride == rows
          ? cudaMemcpy(to, from, size * rows * columns, kind)
          : cudaMemcpy2D(to, size * toStride, from, size * fromStride,
                         size * rows, columns, kind);
#endif
  return status ? CUBLAS_STATUS_MAPPING_ERROR : CUBLAS_STATUS_SUCCESS;
}

} // namespace clad::blas

namespace clad::custom_derivatives {

#define CLAD_RULE_IN(T, routine, name)                                         \
  template <class... All>                                                      \
  auto routine##_effects(Call &call, All... all)                               \
      -> decltype(blas::name##_effects<T>(call, all...)) {                     \
    blas::name##_effects<T>(call, all...);                                     \
  }                                                                            \
  template <class... All>                                                      \
  cublasStatus_t routine##_forward(Call &call, All... all) {                   \
    return call.state<blas::Result>().status = routine(all...);                \
  }                                                                            \
  template <class... All>                                                      \
  auto routine##_pullback(Call &call, All... all)                              \
      -> decltype(blas::name##_pullback<T>(call, all...)) {                    \
    if (call.state<blas::Result>().status == CUBLAS_STATUS_SUCCESS)            \
      blas::name##_pullback<T>(call, all...);                                  \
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
CLAD_RULE_IN(float, cublasSgemmStridedBatched, gemms)
CLAD_RULE_IN(double, cublasDgemmStridedBatched, gemms)
#undef CLAD_RULE
#undef CLAD_RULE_IN

/// The reverse sweep needs the handle.
inline cublasStatus_t cublasDestroy_v2_forward(Call &call,
                                               cublasHandle_t handle) {
  if (!handle)
    return cublasDestroy(handle);
  call.defer([handle] { cublasDestroy(handle); });
  return CUBLAS_STATUS_SUCCESS;
}

inline cublasStatus_t cublasSetMatrix_model(int rows, int columns, int bytes,
                                            const void *a, int lda, void *b,
                                            int ldb) {
  return blas::transfer(rows, columns, bytes, a, lda, b, ldb,
                        cudaMemcpyHostToDevice);
}

inline cublasStatus_t cublasGetMatrix_model(int rows, int columns, int bytes,
                                            const void *a, int lda, void *b,
                                            int ldb) {
  return blas::transfer(rows, columns, bytes, a, lda, b, ldb,
                        cudaMemcpyDeviceToHost);
}

inline cublasStatus_t cublasSetVector_model(int n, int bytes, const void *x,
                                            int incx, void *y, int incy) {
  return cublasSetMatrix_model(1, n, bytes, x, incx, y, incy);
}

inline cublasStatus_t cublasGetVector_model(int n, int bytes, const void *x,
                                            int incx, void *y, int incy) {
  return cublasGetMatrix_model(1, n, bytes, x, incx, y, incy);
}

} // namespace clad::custom_derivatives

// NOLINTEND(readability-identifier-naming)
