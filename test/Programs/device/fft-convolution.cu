// Circular convolution by Stockham FFTs: a complex class, and shared buffers
// whose pointers swap after each stage.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

template <class T>
struct Complex {
  T re, im;
  Complex() = default;
  __device__ Complex(T re, T im = 0) : re(re), im(im) {}
  __device__ Complex operator+(Complex b) const {
    return {re + b.re, im + b.im};
  }
  __device__ Complex operator-(Complex b) const {
    return {re - b.re, im - b.im};
  }
  __device__ Complex &operator*=(const Complex &b) {
    return *this = Complex(re * b.re - im * b.im, re * b.im + im * b.re);
  }
};
using Z = Complex<double>;

template <class T>
__device__ void exchange(T &a, T &b) {
  T t = a;
  a = b;
  b = t;
}

// Leaves the transform in `data`.
template <int Sign>
__device__ void fft(Z *&data, Z *&scratch, int n) {
  for (int span = 1; span < n; span *= 2) {
    int j = threadIdx.x, k = j & (span - 1);
    Z twiddle;
    sincospi(Sign * double(k) / span, &twiddle.im, &twiddle.re);
    Z a = data[j], b = data[j + n / 2];
    b *= twiddle;
    Z *target = scratch + 2 * (j - k) + k;
    target[0] = a + b;
    target[span] = a - b;
    __syncthreads();
    exchange(data, scratch);
  }
}

__global__ void selfConvolve(double *out, const double *in, int n) {
  extern __shared__ Z buffers[];
  Z *data = buffers, *scratch = buffers + n;
  const Z *signal = reinterpret_cast<const Z *>(in) + blockIdx.x * n;
  for (int i = threadIdx.x; i < n; i += blockDim.x)
    data[i] = signal[i];
  __syncthreads();
  fft<-1>(data, scratch, n);
  for (int i = threadIdx.x; i < n; i += blockDim.x)
    (data[i] *= data[i]) *= 1.0 / n;
  __syncthreads();
  fft<1>(data, scratch, n);
  for (int i = threadIdx.x; i < n; i += blockDim.x)
    reinterpret_cast<Z *>(out)[blockIdx.x * n + i] = data[i];
}

int main() {
  const int n = 32;
  return CHECK_KERNEL(selfConvolve, 2, n / 2, 2 * n * sizeof(Z), 4 * n, 4 * n,
                      n);
}
