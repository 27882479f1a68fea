// Every row of the table of math rules, in both widths, and the intrinsics that
// share those rows. Each argument is checked alone against finite differences.

// REQUIRES: cuda
// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK-NOT: FAIL
// CHECK: PASS

// No row may be missing here.
// RUN: sed -n 's/^ *{"\([a-z0-9_]*\)",.*/\1/p' %root/lib/AD/Rules/MathRules.cpp > %t.rows
// RUN: test -s %t.rows
// RUN: xargs -I{} grep -qE '(\b|__[fd]?){}(f?\(|_r[nzud]\(|f?[,)])' %s < %t.rows

#include "check.h"

#include <cuda_fp16.h>

// The arguments are x = 0.43, y = 1.27, z = -0.81 and w = 2.2.
#define ONE(M, name, ...) M(name(__VA_ARGS__), name##f(__VA_ARGS__))
// clang-format off
#define ROUNDED(M, d, f, ...)                                                  \
  M(d##_rn(__VA_ARGS__), f##_rn(__VA_ARGS__))                                  \
  M(d##_rz(__VA_ARGS__), f##_rz(__VA_ARGS__))                                  \
  M(d##_ru(__VA_ARGS__), f##_ru(__VA_ARGS__))                                  \
  M(d##_rd(__VA_ARGS__), f##_rd(__VA_ARGS__))
// clang-format on
#define FAST(M, name, ...) M(name(__VA_ARGS__), __##name##f(__VA_ARGS__))

// Each entry is an expression in double, and the same in float.
// clang-format off
#define ENTRIES(M)                                                             \
  ONE(M, sqrt, y) ONE(M, rsqrt, y) ONE(M, cbrt, z) ONE(M, rcbrt, z)            \
  ONE(M, pow, y, z) M(pow(z, 3), pow(z, 3)) ONE(M, fma, x, y, z)               \
  ONE(M, hypot, x, z) ONE(M, norm3d, x, y, z) ONE(M, norm4d, x, y, z, w)       \
  ONE(M, rhypot, x, z) ONE(M, rnorm3d, x, y, z) ONE(M, rnorm4d, x, y, z, w)    \
  ONE(M, norm, 4, all) ONE(M, rnorm, 3, all)                                   \
  ONE(M, exp, z) ONE(M, exp2, z) ONE(M, exp10, z) ONE(M, expm1, z)             \
  ONE(M, log, y) ONE(M, log2, y) ONE(M, log10, y) ONE(M, log1p, z)             \
  ONE(M, ldexp, x, 3) ONE(M, scalbn, x, -2) ONE(M, scalbln, x, 2)              \
  ONE(M, frexp, w, &whole) ONE(M, remquo, w, z, &whole) ONE(M, modf, w, &a)    \
  ONE(M, sin, y) ONE(M, cos, y) ONE(M, tan, x) ONE(M, sinpi, y)                \
  ONE(M, cospi, y) ONE(M, asin, z) ONE(M, acos, z) ONE(M, atan, y)             \
  ONE(M, atan2, x, z) ONE(M, sinh, z) ONE(M, cosh, z) ONE(M, tanh, z)          \
  ONE(M, asinh, z) ONE(M, acosh, y) ONE(M, atanh, x)                           \
  M((sincos(y, &a, &b), a + 2 * b), (sincosf(y, &a, &b), a + 2 * b))           \
  M((sincos(y, &a, &b), a + 2 * b), (__sincosf(y, &a, &b), a + 2 * b))         \
  M((sincospi(y, &a, &b), a + 2 * b), (sincospif(y, &a, &b), a + 2 * b))       \
  ONE(M, erf, z) ONE(M, erfc, z) ONE(M, erfcx, x) ONE(M, erfinv, x)            \
  ONE(M, erfcinv, y) ONE(M, normcdf, z) ONE(M, normcdfinv, x)                  \
  ONE(M, lgamma, w) ONE(M, lgamma, z) ONE(M, tgamma, x)                        \
  ONE(M, j0, y) ONE(M, j1, y) ONE(M, jn, 3, w) ONE(M, jn, 0, w)                \
  ONE(M, y0, y) ONE(M, y1, y) ONE(M, yn, 2, w)                                 \
  ONE(M, cyl_bessel_i0, y) ONE(M, cyl_bessel_i1, y)                            \
  ONE(M, fabs, z) M(abs(x), abs(x)) ONE(M, fmax, x, y) ONE(M, fmin, y, z)      \
  M(max(y, x), max(y, x)) M(min(x, y), min(x, y)) ONE(M, fdim, y, x)           \
  ONE(M, copysign, x, z) ONE(M, fmod, w, z) ONE(M, remainder, w, y)            \
  ONE(M, nextafter, x, w) M(x + floor(w), x + floorf(w))                       \
  M(x + ceil(w) + trunc(w), x + ceilf(w) + truncf(w))                          \
  M(x + round(w) + rint(w), x + roundf(w) + rintf(w))                          \
  M(x + nearbyint(w) + logb(w), x + nearbyintf(w) + logbf(w))                  \
  FAST(M, sin, y) FAST(M, cos, y) FAST(M, tan, x) FAST(M, exp, z)              \
  FAST(M, exp10, z) FAST(M, log, y) FAST(M, log2, y) FAST(M, log10, y)         \
  FAST(M, pow, y, z) M(x / y, __fdividef(x, y)) M(x / y, fdividef(x, y))       \
  M(x + 1, __saturatef(x) + __saturatef(w)) M(rsqrt(y), __frsqrt_rn(y))        \
  M(x * y + z, __fmaf_ieee_rn(x, y, z)) M(x, __double2float_rz(x))             \
  M(-x, viaHalf(x))                                                            \
  ROUNDED(M, __dadd, __fadd, x, y) ROUNDED(M, __dsub, __fsub, x, y)            \
  ROUNDED(M, __dmul, __fmul, x, y) ROUNDED(M, __ddiv, __fdiv, x, y)            \
  ROUNDED(M, __drcp, __frcp, y) ROUNDED(M, __dsqrt, __fsqrt, y)                \
  ROUNDED(M, __fma, __fmaf, x, y, z)
// clang-format on

/// The row for neg, which only the 16-bit reals use.
__device__ float viaHalf(float x) { return __half2float(__hneg(__float2half(x))); }

#define NAME(inDouble, inFloat) #inDouble, #inFloat,
const char *const kNames[] = {ENTRIES(NAME)};
constexpr int kCount = sizeof(kNames) / sizeof(kNames[0]) / 2;

// Entry k has arguments of its own, at in[4 * k].
#define COMPUTE(expression)                                                  \
  {                                                                          \
    [[maybe_unused]] const T *all = in + 4 * k;                              \
    [[maybe_unused]] T x = all[0], y = all[1], z = all[2], w = all[3], a, b; \
    [[maybe_unused]] int whole;                                              \
    out[k++] = expression;                                                   \
  }
#define IN_DOUBLE(inDouble, inFloat) COMPUTE(inDouble)
#define IN_FLOAT(inDouble, inFloat) COMPUTE(inFloat)

__global__ void inDouble(double *out, const double *in) {
  using T = double;
  int k = 0;
  ENTRIES(IN_DOUBLE)
}

__global__ void inFloat(float *out, const float *in) {
  using T = float;
  int k = 0;
  ENTRIES(IN_FLOAT)
}

check::Values arguments(int moved = 0, double by = 0) {
  check::Values all;
  for (int k = 0; k < kCount; ++k) {
    all.insert(all.end(), {0.43, 1.27, -0.81, 2.2});
    all[4 * k + moved] += by;
  }
  return all;
}

template <class T, class Gradient>
check::Values differentiate(const Gradient &gradient) {
  const check::Values ones(kCount, 1), zeros(size_t(4) * kCount, 0);
  check::DeviceArray<T> out(ones.data(), kCount), in(arguments().data(), zeros.size()),
      dOut(ones.data(), kCount), dIn(zeros.data(), zeros.size());
  gradient.execute_kernel(1, 1, out.data, in.data, dOut.data, dIn.data);
  return dIn.read();
}

int main() {
  const check::Values got[] = {differentiate<double>(clad::gradient(inDouble)),
                               differentiate<float>(clad::gradient(inFloat))};
  const double step = 1e-6, tolerances[] = {1e-7, 1e-4};
  bool agrees = true;
  for (int moved = 0; moved < 4; ++moved) {
    check::Values sides[2];
    for (int side : {0, 1}) {
      const check::Values at = arguments(moved, side ? step : -step);
      check::DeviceArray<double> out(at.data(), kCount), in(at.data(), at.size());
      inDouble<<<1, 1>>>(out.data, in.data);
      sides[side] = out.read();
    }
    for (int k = 0; k < kCount; ++k)
      for (int width : {0, 1}) {
        const double want = (sides[1][k] - sides[0][k]) / (2 * step), have = got[width][4 * k + moved];
        if (std::fabs(have - want) <= tolerances[width] * (1 + std::fabs(want)))
          continue;
        std::printf("FAIL %s by %c: %g, not %g\n", kNames[2 * k + width], "xyzw"[moved], have, want);
        agrees = false;
      }
  }
  std::puts(agrees ? "PASS" : "FAIL");
  return !agrees;
}
