// The math rules at the ends of each type's range, and where the textbook's
// formula cancels. The oracle is that formula in a wider type.

// REQUIRES: cuda
// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK-NOT: FAIL
// CHECK: PASS

#include "check.h"

#include <limits>

using Wide = long double;

// An expression of x and y, where it is taken, and its derivative by x. The
// square of `big` overflows, and that of `small` underflows.
// clang-format off
#define ENTRIES(M)                                                                                     \
  M(atan2(x, y), 3 * small, 4 * small, y / (x * x + y * y))                                            \
  M(atan2(y, x), 3 * big, -4 * big, -y / (x * x + y * y))                                              \
  M(atan2(x, y), 1 / big, big * 1e-19L, y / (x * x + y * y))                                           \
  M(atan(x) * y, -big, big, y / (1 + x * x))                                                           \
  M(hypot(x, y) * y, big, 1 / big, x * y / sqrtl(x * x + y * y))                                       \
  M(hypot(x, y) / y, small, small, x / y / sqrtl(x * x + y * y))                                       \
  M(rhypot(x, y), sqrtl(small) / 99, 0, -1 / (x * x))                                                  \
  M(rhypot(x, y), sqrtl(big) * 99, 0, -1 / (x * x))                                                    \
  M(rsqrt(x), small, 0, -0.5L * powl(x, -1.5L))                                                        \
  M(rcbrt(x) * y, most, big, -y / 3 * powl(x, -4.0L / 3))                                              \
  M(cbrt(x), -least, 0, powl(-x, -2.0L / 3) / 3)                                                       \
  M(y / x, small, small, -y / (x * x))                                                                 \
  M(x / y, least, most / 8, 1 / y)                                                                     \
  M(pow(x, y), least / 1024, 1e-8L, y * powl(x, y - 1))                                                \
  M(pow(x, y), -1, 0x1p60L, -y)                                                                        \
  M(pow(x, y), small, 2.5, y * powl(x, y - 1))                                                         \
  M(pow(x, y), 0, 1, 1)                                                                                \
  M(pow(y, x), 0.5, least, powl(y, x) * logl(y))                                                       \
  M(log10(x) * y, most, big, y / (x * logl(10)))                                                       \
  M(log2(x) * y, least / 4096, small, y / (x * logl(2)))                                               \
  M(log1p(x), -1 + 0x1p-20L, 0, 1 / (1 + x))                                                           \
  M(expm1(x), -60, 0, expl(x))                                                                         \
  M(ldexp(x, Limits::max_exponent + 9) * y, least, small, ldexpl(y, Limits::max_exponent + 9))         \
  M(tanh(x), -30, 0, 1 / (coshl(x) * coshl(x)))                                                        \
  M(tanh(x), 7, 0, 1 / (coshl(x) * coshl(x)))                                                          \
  M(tanh(x), most, 0, 0)                                                                               \
  M(asinh(x), -big, 0, 1 / sqrtl(x * x + 1))                                                           \
  M(acosh(x), big, 0, 1 / sqrtl(x * x - 1))                                                            \
  M(acosh(x), 1 + 0x1p-22L, 0, 1 / sqrtl(x * x - 1))                                                   \
  M(asin(x), 1 - 0x1p-22L, 0, 1 / sqrtl(1 - x * x))                                                    \
  M(atanh(x), 0x1p-22L - 1, 0, 1 / (1 - x * x))                                                        \
  M(erf(x), big, 0, 0)                                                                                 \
  M(log(erfc(x)), 8, 0, -2 / rootPi * expl(-x * x) / erfcl(x))                                         \
  M(erfcx(x), 2.9375, 0, 2 * x * expl(x * x) * erfcl(x) - 2 / rootPi)                                  \
  M(erfcx(x), 3.0625, 0, 2 * x * expl(x * x) * erfcl(x) - 2 / rootPi)                                  \
  M(erfcx(x), 16, 0, 2 * x * expl(x * x) * erfcl(x) - 2 / rootPi)                                      \
  M(erfcx(x), 1e9L, 0, -1 / (rootPi * x * x))                                                          \
  M(log(normcdf(x)), -12, 0, sqrtl(2) / rootPi * expl(-x * x / 2) / erfcl(-x / sqrtl(2)))              \
  M(lgamma(x), big, 0, logl(x))                                                                        \
  M(lgamma(x), -small, 0, -1 / x)                                                                      \
  M(tgamma(x), sqrtl(small), 0, -1 / (x * x))                                                          \
  M(j1(x), 3 * Limits::denorm_min(), 0, 0.5)                                                           \
  M(cyl_bessel_i1(x), 3 * Limits::denorm_min(), 0, 0.5)                                                \
  M(yn(0, x), small, 0, 2 / (rootPi * rootPi * x))                                                     \
  M(remainder(y, x), 0.6L * most, most, -2)
// clang-format on

#define COMPUTE(expression, atX, atY, slope)    \
  {                                             \
    const T x = in[2 * k];                      \
    [[maybe_unused]] const T y = in[2 * k + 1]; \
    out[k++] = expression;                      \
  }

template <class T>
__global__ void values(T *out, const T *in) {
  using Limits = std::numeric_limits<T>;
  int k = 0;
  ENTRIES(COMPUTE)
}

static bool agrees = true;

void expect(const char *what, size_t bytes, Wide got, Wide want, Wide tolerance) {
  if (fabsl(got - want) <= tolerance * fabsl(want))
    return;
  std::printf("FAIL %s in %zu bytes: %.20Lg, not %.20Lg\n", what, bytes, got, want);
  agrees = false;
}

#define DESCRIBE(expression, atX, atY, slope)            \
  {                                                      \
    const Wide x = T(atX), y = T(atY);                   \
    at.insert(at.end(), {double(x), double(y)});         \
    wanted.emplace_back(#expression " at " #atX, slope); \
  }

template <class T>
void onDevice() {
  using Limits = std::numeric_limits<T>;
  const Wide most = Limits::max(), least = Limits::min(), big = 1e4L * sqrtl(most), small = 1e-5L * sqrtl(least);
  const Wide rootPi = sqrtl(acosl(-1));
  check::Values at;
  std::vector<std::pair<const char *, Wide>> wanted;
  ENTRIES(DESCRIBE)
  const check::Values ones(wanted.size(), 1), zeros(at.size());
  check::DeviceArray<T> out(ones.data(), ones.size()), in(at.data(), at.size()), dOut(ones.data(), ones.size()),
      dIn(zeros.data(), zeros.size());
  clad::gradient(values<T>).execute_kernel(1, 1, out.data, in.data, dOut.data, dIn.data);
  const check::Values got = dIn.read();
  for (size_t k = 0; k < wanted.size(); ++k)
    expect(wanted[k].first, sizeof(T), got[2 * k], T(wanted[k].second), 128 * Limits::epsilon());
}

#ifndef __CUDA_ARCH__
#define IN_LONG_DOUBLE(expression, atX, slope)                                                \
  {                                                                                           \
    const Wide x = atX;                                                                       \
    Wide got = 0;                                                                             \
    clad::gradient([](Wide x) -> Wide { [[maybe_unused]] Wide a, b; return expression; }).execute(x, &got);                                  \
    expect(#expression, sizeof(Wide), got, slope, 32 * std::numeric_limits<Wide>::epsilon()); \
  }

void inLongDouble() {
  const Wide euler = 0.577215664901532860606512090082402431L, pi = acosl(-1);
  IN_LONG_DOUBLE(std::lgamma(x), 1, -euler)
  IN_LONG_DOUBLE(lgammal(x), -0.25L, -euler + pi / 2 - 3 * logl(2) + 4)
  IN_LONG_DOUBLE(std::tgamma(x), 0.5L, sqrtl(pi) * (-euler - 2 * logl(2)))
  IN_LONG_DOUBLE(std::atan2(x, 4e-3000L), 3e-3000L, 0.16e3000L)
  IN_LONG_DOUBLE(std::acosh(x), 1e3000L, 1e-3000L)
  IN_LONG_DOUBLE(std::pow(x, 0.1L), 1e-4000L, 0.1L * powl(x, 0.1L) / x)
  IN_LONG_DOUBLE(std::tanh(x), 1000, 4 * expl(-2000))
  IN_LONG_DOUBLE(std::erf(x), 0, 2 / sqrtl(pi))
  IN_LONG_DOUBLE(std::log10(x) + std::exp2(x), 3, 1 / (3 * logl(10)) + 8 * logl(2))
  IN_LONG_DOUBLE(std::ldexp(x, 9000) / 3, 1, 0x1p9000L / 3)
  IN_LONG_DOUBLE(modfl(x, &a) * std::modf(x, &b), 2.25L, 0.5L)
  IN_LONG_DOUBLE((sincosl(x, &a, &b), a + b), 1, cosl(1) - sinl(1))
  IN_LONG_DOUBLE(std::hypot(x, x, x), 1e4000L, sqrtl(3))
}
#endif

int main() {
  onDevice<float>();
  onDevice<double>();
#ifndef __CUDA_ARCH__
  inLongDouble();
#endif
  std::puts(agrees ? "PASS" : "FAIL");
  return !agrees;
}
