// LU with partial pivoting through BLAS-like routines, whose strided arguments
// alias each other in local and global memory.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

constexpr int kMax = 5;

namespace blas {

__device__ int iamax(int n, const double *x, int inc) {
  int best = 0;
  for (int i = 1; i < n; ++i)
    if (fabs(x[i * inc]) > fabs(x[best * inc]))
      best = i;
  return best;
}

__device__ void swap(int n, double *x, int incX, double *y, int incY) {
  for (; n--; x += incX, y += incY) {
    double t = *x;
    *x = *y;
    *y = t;
  }
}

__device__ __noinline__ void axpy(int n, const double &a, const double *x,
                                  int incX, double *y, int incY) {
  while (n-- > 0) {
    *y -= a * *x;
    x += incX;
    y += incY;
  }
}

__device__ void multiply(int n, double *z, const double *x, const double *y) {
  for (int i = 0; i < n; ++i)
    z[i] = x[i] * y[i];
}

} // namespace blas

__device__ int factorise(int n, double *a, int lda, int *pivots) {
  for (int k = 0; k < n; ++k) {
    double *diagonal = &a[k + k * lda];
    pivots[k] = k + blas::iamax(n - k, diagonal, 1);
    blas::swap(n, a + k, lda, a + pivots[k], lda);
    if (*diagonal == 0)
      return k + 1;
    for (int i = 1; i < n - k; ++i)
      diagonal[i] /= *diagonal;
    for (int j = 1; j < n - k; ++j)
      blas::axpy(n - k - 1, diagonal[j * lda], diagonal + 1, 1,
                 diagonal + j * lda + 1, 1);
  }
  return 0;
}

__global__ void solve(double *out, const double *in, int n) {
  const int system = threadIdx.x;
  double a[kMax * kMax], *b = out + system * n;
  int pivots[kMax];
  for (int j = 0; j < n; ++j)
    memcpy(a + j * kMax, in + (system * n + j) * n, n * sizeof(double));
  for (int j = 0; j < n; ++j)
    a[(j + system) % n + j * kMax] += 4;
  if (int info = factorise(n, a, kMax, pivots)) {
    printf("system %d is singular at column %d\n", system, info);
    return;
  }
  for (int k = 0; k < n; ++k)
    blas::swap(1, b + k, 1, b + pivots[k], 1);
  for (int k = 0; k < n; ++k)
    blas::axpy(n - k - 1, b[k], a + k * kMax + k + 1, 1, b + k + 1, 1);
  for (int k = n; k--;)
    blas::axpy(k, b[k] /= a[k * kMax + k], a + k * kMax, 1, b, 1);
  blas::multiply(n, b, b, b);
}

int main() {
  const int n = 4, systems = 6;
  return CHECK_KERNEL(solve, 1, systems, 0, systems * n, systems * n * n, n);
}
