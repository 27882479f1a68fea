// The part of cuBLAS that the tests use, for the simulator. On a GPU they link
// the real one. Every routine is a case of one general matrix product.

#include <cublas_v2.h>

struct cublasContext {
  cudaStream_t stream = nullptr;
  cublasPointerMode_t pointers = CUBLAS_POINTER_MODE_HOST;
  cublasMath_t math = CUBLAS_DEFAULT_MATH;
};

namespace {

template <class T>
struct Scalar {
  T value;
  const T *onDevice = nullptr;
  __device__ T get() const { return onDevice ? *onDevice : value; }
};

template <class T>
Scalar<T> scalar(cublasHandle_t handle, const T *p) {
  return handle->pointers == CUBLAS_POINTER_MODE_HOST ? Scalar<T>{*p} : Scalar<T>{0, p};
}

template <class T>
struct View {
  T *data;
  long down, across;
  View transposed() const { return {data, across, down}; }
  __device__ T &at(long i, long j) const { return data[i * down + j * across]; }
};

template <class T>
View<T> column(const T *p, long n, long step) {
  return {const_cast<T *>(p) + (step < 0 ? (1 - n) * step : 0), step, 0};
}

template <class T>
View<T> matrix(const T *p, long stride, cublasOperation_t op = CUBLAS_OP_N) {
  const View<T> plain{const_cast<T *>(p), 1, stride};
  return op == CUBLAS_OP_N ? plain : plain.transposed();
}

/// c = alpha a b + beta c, or its root. Without data, b is the identity.
template <class T>
__global__ void product(long k, Scalar<T> alpha, View<T> a, View<T> b, Scalar<T> beta, View<T> c, bool root) {
  const long i = blockIdx.x, j = blockIdx.y;
  T sum = b.data ? 0 : a.at(i, j);
  for (long l = 0; b.data && l < k; ++l)
    sum += a.at(i, l) * b.at(l, j);
  sum = alpha.get() * sum + (beta.get() == 0 ? 0 : beta.get() * c.at(i, j));
  c.at(i, j) = root ? sqrt(sum) : sum;
}

template <class T>
cublasStatus_t multiply(cublasHandle_t handle, long m, long n, long k, Scalar<T> alpha, View<T> a, View<T> b,
                        Scalar<T> beta, View<T> c, bool root = false) {
  if (m < 0 || n < 0 || k < 0 || (c.down == 1 && n > 1 && c.across < m))
    return CUBLAS_STATUS_INVALID_VALUE;
  if (m > 0 && n > 0)
    product<<<dim3(m, n), 1, 0, handle->stream>>>(k, alpha, a, b, beta, c, root);
  return CUBLAS_STATUS_SUCCESS;
}

template <class T>
cublasStatus_t dot(cublasHandle_t handle, long n, const T *x, long incx, const T *y, long incy, T *result, bool root) {
  T *cell = result;
  if (handle->pointers == CUBLAS_POINTER_MODE_HOST)
    cudaMallocAsync(&cell, sizeof(T), handle->stream);
  multiply<T>(handle, 1, 1, n, {1}, column(x, n, incx).transposed(), column(y, n, incy), {0}, matrix(cell, 1), root);
  if (cell != result) {
    cudaMemcpyAsync(result, cell, sizeof(T), cudaMemcpyDeviceToHost, handle->stream);
    cudaFreeAsync(cell, handle->stream);
    cudaStreamSynchronize(handle->stream);
  }
  return CUBLAS_STATUS_SUCCESS;
}

} // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): T is a type.
#define ROUTINES(T, letter)                                                                                                                                                                                                                                                                            \
  cublasStatus_t cublas##letter##dot_v2(cublasHandle_t h, int n, const T *x, int incx, const T *y, int incy, T *r) {                                                                                                                                                                                   \
    return dot(h, n, x, incx, y, incy, r, false);                                                                                                                                                                                                                                                      \
  }                                                                                                                                                                                                                                                                                                    \
  cublasStatus_t cublas##letter##dot_v2_64(cublasHandle_t h, int64_t n, const T *x, int64_t incx, const T *y, int64_t incy, T *r) {                                                                                                                                                                    \
    return dot(h, n, x, incx, y, incy, r, false);                                                                                                                                                                                                                                                      \
  }                                                                                                                                                                                                                                                                                                    \
  cublasStatus_t cublas##letter##nrm2_v2(cublasHandle_t h, int n, const T *x, int incx, T *r) {                                                                                                                                                                                                        \
    return dot(h, n, x, incx, x, incx, r, true);                                                                                                                                                                                                                                                       \
  }                                                                                                                                                                                                                                                                                                    \
  cublasStatus_t cublas##letter##axpy_v2(cublasHandle_t h, int n, const T *alpha, const T *x, int incx, T *y, int incy) {                                                                                                                                                                              \
    return multiply<T>(h, n, 1, 0, scalar(h, alpha), column(x, n, incx), {}, {1}, column(y, n, incy));                                                                                                                                                                                                 \
  }                                                                                                                                                                                                                                                                                                    \
  cublasStatus_t cublas##letter##scal_v2(cublasHandle_t h, int n, const T *alpha, T *x, int incx) {                                                                                                                                                                                                    \
    return multiply<T>(h, n, 1, 0, scalar(h, alpha), column(x, n, incx), {}, {0}, column(x, n, incx));                                                                                                                                                                                                 \
  }                                                                                                                                                                                                                                                                                                    \
  cublasStatus_t cublas##letter##copy_v2(cublasHandle_t h, int n, const T *x, int incx, T *y, int incy) {                                                                                                                                                                                              \
    return multiply<T>(h, n, 1, 0, {1}, column(x, n, incx), {}, {0}, column(y, n, incy));                                                                                                                                                                                                              \
  }                                                                                                                                                                                                                                                                                                    \
  cublasStatus_t cublas##letter##ger_v2(cublasHandle_t h, int m, int n, const T *alpha, const T *x, int incx, const T *y, int incy, T *a, int lda) {                                                                                                                                                   \
    return multiply<T>(h, m, n, 1, scalar(h, alpha), column(x, m, incx), column(y, n, incy).transposed(), {1}, matrix(a, lda));                                                                                                                                                                        \
  }                                                                                                                                                                                                                                                                                                    \
  cublasStatus_t cublas##letter##gemv_v2(cublasHandle_t h, cublasOperation_t op, int m, int n, const T *alpha, const T *a, int lda, const T *x, int incx, const T *beta, T *y, int incy) {                                                                                                             \
    const int rows = op == CUBLAS_OP_N ? m : n, k = m + n - rows;                                                                                                                                                                                                                                      \
    return multiply<T>(h, rows, 1, k, scalar(h, alpha), matrix(a, lda, op), column(x, k, incx), scalar(h, beta), column(y, rows, incy));                                                                                                                                                               \
  }                                                                                                                                                                                                                                                                                                    \
  cublasStatus_t cublas##letter##gemm_v2(cublasHandle_t h, cublasOperation_t opA, cublasOperation_t opB, int m, int n, int k, const T *alpha, const T *a, int lda, const T *b, int ldb, const T *beta, T *c, int ldc) {                                                                                \
    return multiply<T>(h, m, n, k, scalar(h, alpha), matrix(a, lda, opA), matrix(b, ldb, opB), scalar(h, beta), matrix(c, ldc));                                                                                                                                                                       \
  }                                                                                                                                                                                                                                                                                                    \
  cublasStatus_t cublas##letter##gemmStridedBatched(cublasHandle_t h, cublasOperation_t opA, cublasOperation_t opB, int m, int n, int k, const T *alpha, const T *a, int lda, long long strideA, const T *b, int ldb, long long strideB, const T *beta, T *c, int ldc, long long strideC, int count) { \
    cublasStatus_t status = CUBLAS_STATUS_SUCCESS;                                                                                                                                                                                                                                                     \
    for (int i = 0; i < count && !status; ++i)                                                                                                                                                                                                                                                         \
      status = cublas##letter##gemm_v2(h, opA, opB, m, n, k, alpha, a + i * strideA, lda, b + i * strideB, ldb, beta, c + i * strideC, ldc);                                                                                                                                                           \
    return status;                                                                                                                                                                                                                                                                                     \
  }                                                                                                                                                                                                                                                                                                    \
  cublasStatus_t cublas##letter##geam(cublasHandle_t h, cublasOperation_t opA, cublasOperation_t, int m, int n, const T *alpha, const T *a, int lda, const T *beta, const T *b, int, T *c, int ldc) {                                                                                                  \
    return b != c ? CUBLAS_STATUS_NOT_SUPPORTED : multiply<T>(h, m, n, 0, scalar(h, alpha), matrix(a, lda, opA), {}, scalar(h, beta), matrix(c, ldc));                                                                                                                                                 \
  }
// NOLINTEND(bugprone-macro-parentheses)
ROUTINES(float, S)
ROUTINES(double, D)

cublasStatus_t cublasCreate(cublasHandle_t *handle) {
  *handle = new cublasContext;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
  cudaDeviceSynchronize();
  delete handle;
  return CUBLAS_STATUS_SUCCESS;
}

#define SETTING(name, Type, field)                                                  \
  cublasStatus_t cublasSet##name(cublasHandle_t handle, Type value) {               \
    handle->field = value;                                                          \
    return CUBLAS_STATUS_SUCCESS;                                                   \
  }                                                                                 \
  cublasStatus_t cublasGet##name(cublasHandle_t handle, Type *value) { /* NOLINT */ \
    *value = handle->field;                                                         \
    return CUBLAS_STATUS_SUCCESS;                                                   \
  }
SETTING(Stream_v2, cudaStream_t, stream)
SETTING(PointerMode_v2, cublasPointerMode_t, pointers)
SETTING(MathMode, cublasMath_t, math)

const char *cublasGetStatusString(cublasStatus_t) { return "the stand-in for cuBLAS failed"; }

cublasStatus_t cublasSetVector(int n, int bytes, const void *x, int incx, void *y, int incy) {
  // The real one keeps to this stream, however its caller is compiled.
  cudaMemcpy2DAsync(y, size_t(bytes) * incy, x, size_t(bytes) * incx, bytes, n, cudaMemcpyDefault, cudaStreamLegacy);
  cudaStreamSynchronize(cudaStreamLegacy);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasGetVector(int n, int bytes, const void *x, int incx, void *y, int incy) {
  return cublasSetVector(n, bytes, x, incx, y, incy);
}
