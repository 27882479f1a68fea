// A library whose functions have names like CUDA's.
#pragma once
#pragma clang system_header

#include <cuda_fp16.h>

__device__ inline double atomicBlend(double *p, double v) { return *p = *p * v; }
__device__ inline float hsum(__half a, float b) { return __half2float(a) * b; }
__device__ inline double __reduce_twice(double v) { return 2 * v; }
__device__ inline double fma(double a, double b) { return a * b + a; }
__device__ inline double max(double a, double b, double c) { return a * b * c; }
inline void cudaMemcpy(double *to, const double *from) { *to = 3 * *from; }
inline double *malloc(double *pool, int n) { return pool + n; }
