// __half and __nv_bfloat16, alone and in pairs. The oracle is finite differences
// of the same mathematics in double.

// REQUIRES: cuda
// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK-NOT: FAIL
// CHECK: PASS

#include "check.h"

#include <cuda_bf16.h>
#include <cuda_fp16.h>

constexpr int kThreads = 32, kInputs = 2 * kThreads + 1;

template <class T>
__global__ void scalars(T *out, const T *in) {
  __shared__ T tile[kThreads];
  int i = threadIdx.x;
  T x = in[i], y = __ldg(in + kThreads + i), gain = in[2 * kThreads];
  tile[i] = hexp(-x) * y;
  __syncthreads();
  T sum = __hfma(tile[(i + 1) % kThreads], gain, hsqrt(y));
  sum += __shfl_xor_sync(~0U, x, 1) / T(2.0f);
  out[i] = x > T(3) ? T(0) : T(float(sum) * 0.5f) + __hfma_relu(x, y, -gain * T(8));
}

double scalarsInDouble(const double *in, int i) {
  int next = (i + 1) % kThreads;
  return 0.5 * (std::exp(-in[next]) * in[kThreads + next] * in[2 * kThreads] + std::sqrt(in[kThreads + i]) + in[i ^ 1] / 2);
}

template <class T, class Pair>
__global__ void pairs(T *out, const T *in) {
  int i = threadIdx.x;
  if (i >= kThreads / 2)
    return;
  const Pair *both = reinterpret_cast<const Pair *>(in);
  Pair x = both[i], y = both[kThreads / 2 + i], gain(in[2 * kThreads], in[2 * kThreads]);
  Pair mixed = __hfma2(x, __lowhigh2highlow(y), h2log(x + y));
  mixed *= gain;
  reinterpret_cast<Pair *>(out)[i] = Pair(T(__low2float(mixed)), mixed.y);
}

double pairsInDouble(const double *in, int i) {
  return (in[i] * in[kThreads + (i ^ 1)] + std::log(in[i] + in[kThreads + i])) * in[2 * kThreads];
}

/// 4,096 equal terms: a sum kept in 16 bits would stall long before its end.
template <class T>
__global__ void longSum(T *out, const T *in) {
  T x = in[threadIdx.x];
  float sum = 0;
  for (int k = 0; k < 4096; ++k)
    sum += float(x * T(1.0f / 4096));
  out[threadIdx.x] = sum;
}

double longSumInDouble(const double *in, int i) { return in[i]; }

template <class T>
float viaHost(const T *x) {
  T *in = nullptr, *out = nullptr, results[kThreads];
  cudaMalloc(&in, kInputs * sizeof(T));
  cudaMalloc(&out, sizeof(results));
  cudaMemcpy(in, x, kInputs * sizeof(T), cudaMemcpyHostToDevice);
  scalars<<<1, kThreads>>>(out, in);
  cudaMemcpy(results, out, sizeof(results), cudaMemcpyDeviceToHost);
  cudaFree(in);
  cudaFree(out);
  float sum = 0;
  for (T each : results)
    sum += float(each);
  return sum;
}

/// Multiples of 1/64, which both types hold exactly.
check::Values inputs() {
  check::Values x = check::uniform(kInputs, 0.5, 1.5, 1);
  for (double &each : x)
    each = std::round(each * 64) / 64;
  return x;
}

/// With every seed one. A few roundings of \p epsilon each are allowed.
void compare(const check::Values &got, double (*oracle)(const double *, int), double epsilon) {
  auto loss = [&](const check::Values &at) {
    double sum = 0;
    for (int i = 0; i < kThreads; ++i)
      sum += oracle(at.data(), i);
    return sum;
  };
  for (int k = 0; k < kInputs; ++k) {
    check::Values direction(kInputs, 0);
    direction[k] = 1;
    const double want = check::slope(loss, inputs(), direction, 1e-5);
    if (!(std::fabs(got[k] - want) <= 4 * epsilon * (1 + std::fabs(want))))
      check::fail("wrong gradient");
  }
}

template <class T, class Gradient>
check::Values ofKernel(const Gradient &gradient) {
  const check::Values ones(kThreads, 1), zeros(kInputs, 0);
  check::DeviceArray<T> out(ones.data(), kThreads), in(inputs().data(), kInputs), dOut(ones.data(), kThreads),
      dIn(zeros.data(), kInputs);
  gradient.execute_kernel(1, kThreads, out.data, in.data, dOut.data, dIn.data);
  return dIn.read();
}

template <class T, class Pair>
void checkType(double epsilon) {
  compare(ofKernel<T>(clad::gradient(scalars<T>)), scalarsInDouble, epsilon);
  compare(ofKernel<T>(clad::gradient(pairs<T, Pair>)), pairsInDouble, epsilon);
  compare(ofKernel<T>(clad::gradient(longSum<T>)), longSumInDouble, epsilon);
  const check::Values x = inputs();
  std::vector<T> narrow(x.begin(), x.end()), adjoint(kInputs, T(0));
  clad::gradient(viaHost<T>).execute(narrow.data(), adjoint.data());
  compare(check::Values(adjoint.begin(), adjoint.end()), scalarsInDouble, epsilon);
}

int main() {
  checkType<__half, __half2>(0x1p-11);
  checkType<__nv_bfloat16, __nv_bfloat162>(0x1p-8);
  std::puts("PASS");
}
