// The value and gradient of one large cuBLAS product, against the product
// alone.

#include "../applications/assess.cuh"

#include <cublas_v2.h>

template <class V>
void product(V *c, const V *a, const V *b, int n, cublasHandle_t handle) {
  const V one = 1, zero = 0;
  if constexpr (sizeof(V) == 8)
    cublasDgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, a, n, b, n,
                &zero, c, n);
  else
    cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, a, n, b, n,
                &zero, c, n);
}

template <class V>
static void measureIn(const char *name, cublasHandle_t handle) {
  const int n = bench::small ? 16 : 4096;
  const size_t cells = size_t(n) * n;
  const bench::Arrays<V> a(cells, cells, cells);
  auto gradient = clad::gradient(product<V>, "c, a, b");
  bench::assess(
      name, a, [&] { product(a.out.data, a.in.data, a.par.data, n, handle); },
      [&] {
        gradient.execute(a.out.data, a.in.data, a.par.data, n, handle,
                         a.dOut.data, a.dIn.data, a.dPar.data);
      });
}

static void measure() {
  cublasHandle_t handle;
  if (cublasCreate(&handle) != CUBLAS_STATUS_SUCCESS)
    bench::require(cudaErrorInitializationError);
  measureIn<float>("gemm/float", handle);
  measureIn<double>("gemm/double", handle);
  cublasDestroy(handle);
}

int main(int argc, char **argv) { return bench::run(argc, argv, measure); }
