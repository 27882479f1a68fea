// Dual numbers: the oracle. Values take the same steps as on doubles, so both
// runs of a program take the same branches. Slopes follow the conventions of
// docs/language.md: a zero factor gives zero, and a tie is shared equally.
#pragma once

#include <math.h>

#ifdef __CUDACC__
#define ANYWHERE __host__ __device__ inline
#else
#define ANYWHERE inline
#endif

struct Dual {
  double value, slope;
  Dual() = default;
  ANYWHERE Dual(double value, double slope = 0) : value(value), slope(slope) {}
  ANYWHERE explicit operator int() const { return int(value); }
};

ANYWHERE double times(double a, double b) {
  return a == 0 || b == 0 ? 0 : a * b;
}
ANYWHERE double over(double a, double b) {
  return a == 0 || isinf(b) ? 0 : a / b;
}

ANYWHERE Dual operator-(Dual a) { return {-a.value, -a.slope}; }
ANYWHERE Dual operator+(Dual a, Dual b) {
  return {a.value + b.value, a.slope + b.slope};
}
ANYWHERE Dual operator-(Dual a, Dual b) {
  return {a.value - b.value, a.slope - b.slope};
}
ANYWHERE Dual operator*(Dual a, Dual b) {
  return {a.value * b.value, times(a.slope, b.value) + times(a.value, b.slope)};
}
ANYWHERE Dual operator/(Dual a, Dual b) {
  const double ratio = a.value / b.value;
  return {ratio, over(a.slope - times(ratio, b.slope), b.value)};
}
ANYWHERE void operator+=(Dual &a, Dual b) { a = a + b; }
ANYWHERE void operator-=(Dual &a, Dual b) { a = a - b; }
ANYWHERE void operator*=(Dual &a, Dual b) { a = a * b; }
ANYWHERE void operator/=(Dual &a, Dual b) { a = a / b; }
ANYWHERE bool operator<(Dual a, Dual b) { return a.value < b.value; }
ANYWHERE bool operator>(Dual a, Dual b) { return a.value > b.value; }

ANYWHERE Dual sin(Dual a) { return {sin(a.value), cos(a.value) * a.slope}; }
ANYWHERE Dual cos(Dual a) { return {cos(a.value), -sin(a.value) * a.slope}; }
ANYWHERE Dual exp(Dual a) {
  return {exp(a.value), times(exp(a.value), a.slope)};
}
ANYWHERE Dual log(Dual a) { return {log(a.value), over(a.slope, a.value)}; }
ANYWHERE Dual sqrt(Dual a) {
  return {sqrt(a.value), over(a.slope, 2 * sqrt(a.value))};
}
ANYWHERE Dual tanh(Dual a) {
  const double value = tanh(a.value);
  return {value, times(1 - value * value, a.slope)};
}
ANYWHERE Dual fmax(Dual a, Dual b) {
  return a < b ? b : b < a ? a : Dual(a.value, (a.slope + b.slope) / 2);
}
ANYWHERE Dual fmin(Dual a, Dual b) { return -fmax(-a, -b); }
ANYWHERE Dual fabs(Dual a) { return {fabs(a.value), fmax(a, -a).slope}; }

// ptxas can leave a warp in parts after recursion, and still drop its later
// synchronisation. It does not if a thread may sleep. Only the oracle gets this
// help: a gradient must see to it by itself.
ANYWHERE void enterRecursion(double) {}
ANYWHERE void enterRecursion(Dual) {
#if __CUDA_ARCH__ >= 700
  if (threadIdx.x == blockDim.x)
    __nanosleep(0);
#endif
}

#ifdef __CUDACC__
__device__ inline void atomicAdd(Dual *to, Dual a) {
  atomicAdd(&to->value, a.value);
  atomicAdd(&to->slope, a.slope);
}

#define DUAL_SHUFFLE(shuffle, Lane)                                            \
  __device__ inline Dual shuffle(unsigned mask, Dual a, Lane lane,             \
                                 int width) {                                  \
    return {shuffle(mask, a.value, lane, width),                               \
            shuffle(mask, a.slope, lane, width)};                              \
  }
DUAL_SHUFFLE(__shfl_sync, int)
DUAL_SHUFFLE(__shfl_up_sync, unsigned)
DUAL_SHUFFLE(__shfl_down_sync, unsigned)
DUAL_SHUFFLE(__shfl_xor_sync, int)
#endif
