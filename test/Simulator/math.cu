// CUDA's math library: against the host's, and else against identities.

// REQUIRES: cuda
// RUN: %build --no-plugin %s -o %t
// RUN: %run %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=1 %t | FileCheck %s
// RUN: %t | FileCheck %s
// CHECK: PASS

#include "Inputs/expect.h"

#include <cmath>

// clang-format off
#define SAME_AS_HOST(X) \
  X(acos(x)) X(acosh(y)) X(asin(x)) X(asinh(y)) X(atan(y)) \
  X(atan2(x, -y)) X(atanh(x)) X(cbrt(y)) X(ceil(y)) X(copysign(x, -y)) \
  X(cos(y)) X(cosh(y)) X(erf(x)) X(erfc(y)) X(exp(y)) \
  X(exp2(y)) X(expm1(x)) X(fabs(-x)) X(fdim(y, x)) X(floor(-y)) \
  X(fma(x, y, x)) X(fmax(x, y)) X(fmin(x, y)) X(fmod(y, x)) X(hypot(x, y)) \
  X(ilogb(y)) X(ldexp(x, 3)) X(lgamma(y)) X(llrint(y)) X(llround(-y)) \
  X(log(y)) X(log10(y)) X(log1p(x)) X(log2(y)) X(logb(y)) \
  X(nearbyint(y)) X(nextafter(x, y)) X(pow(x, y)) X(pow(y, 3)) X(remainder(y, x)) \
  X(rint(y)) X(round(y)) X(scalbn(x, -2)) X(sin(y)) X(sinh(y)) \
  X(sqrt(y)) X(tan(y)) X(tanh(x)) X(tgamma(y)) X(trunc(-y)) \
  X(j0(y)) X(j1(y)) X(jn(3, y)) X(y0(y)) X(y1(y)) \
  X(yn(2, y))
// clang-format on

template <class T>
__host__ __device__ void evaluate(T x, T y, double *out) {
#define STORE(call) *out++ = call;
  SAME_AS_HOST(STORE)
}

template <class T>
__global__ void onDevice(T x, T y, double *out) { evaluate(x, y, out); }

template <class T>
void compareWithHost(double tolerance) {
#define NAME(call) #call,
  std::vector<const char *> names = {SAME_AS_HOST(NAME)};
  Buffer<double> results(names.size());
  onDevice<T><<<1, 1>>>(0.375, 2.625, results);
  std::vector<double> want(names.size()), got = results.read();
  evaluate<T>(0.375, 2.625, want.data());
  for (size_t i = 0; i < names.size(); ++i)
    expect(std::fabs(got[i] - want[i]) <= tolerance * std::fabs(want[i]), names[i], __LINE__);
}

#define NEAR(got, want) EXPECT(fabs(double(got) - (want)) <= tolerance * fabs(want))
#define BOTH(name, want, ...)         \
  do {                                \
    double tolerance = 1e-13;         \
    NEAR(name(__VA_ARGS__), want);    \
    tolerance = 1e-5;                 \
    NEAR(name##f(__VA_ARGS__), want); \
  } while (false)

__global__ void identities(double x, double y) {
  const double pi = 3.14159265358979323846;
  BOTH(rsqrt, 1 / sqrt(y), y);
  BOTH(rcbrt, 1 / cbrt(y), y);
  BOTH(rhypot, 1 / hypot(x, y), x, y);
  BOTH(exp10, pow(10.0, y), y);
  BOTH(sinpi, sin(pi * x), x);
  BOTH(cospi, cos(pi * x), x);
  BOTH(erfinv, x, erf(x));
  BOTH(erfcinv, y, erfc(y));
  BOTH(erfcx, exp(y * y) * erfc(y), y);
  BOTH(normcdf, erfc(-x / sqrt(2.0)) / 2, x);
  BOTH(normcdfinv, x, normcdf(x));
  BOTH(norm3d, hypot(x, hypot(y, y)), x, y, y);
  BOTH(rnorm3d, 1 / hypot(x, hypot(y, y)), x, y, y);
  BOTH(norm4d, 2 * y, y, y, y, y);
  BOTH(rnorm4d, 0.5 / y, y, y, y, y);
  BOTH(cyl_bessel_i0, 1.2660658777520084, y / y);
  BOTH(cyl_bessel_i1, 0.5651591039924851, y / y);

  double tolerance = 1e-13, s, c, whole, sides[2] = {x, y};
  int power;
  // So large an angle takes the slow reduction, with its carry chains.
  sincos(y * 1e22, &s, &c);
  NEAR(s, sin(y * 1e22));
  NEAR(c, cos(y * 1e22));
  sincospi(x, &s, &c);
  NEAR(s / c, tan(pi * x));
  NEAR(norm(2, sides), hypot(x, y));
  EXPECT(modf(y, &whole) == 0.625 && whole == 2 && frexp(y, &power) == y / 4 && power == 2);
  EXPECT(remquo(y, x, &power) == 0 && power == 7);
  EXPECT(isnan(sqrt(-x)) && isinf(1 / (x - x)) && isfinite(x) && signbit(-x));

  tolerance = 1e-5;
  float sf, cf;
  sincosf(y * 1e9, &sf, &cf);
  NEAR(sf / cf, tan(double(float(y * 1e9))));
  NEAR(__sinf(x) / __cosf(x), __tanf(x));
  NEAR(__expf(__logf(y)), y);
  NEAR(__exp10f(__log10f(y)), y);
  NEAR(__powf(y, x), exp2(x * __log2f(y)));
  NEAR(__fdividef(x, y), x / y);
  NEAR(__frsqrt_rn(y), rsqrt(y));
  EXPECT(__saturatef(y) == 1 && __saturatef(-x) == 0);
}

#define STRADDLES(name, step, ...)                                           \
  EXPECT(step(name##_rd(__VA_ARGS__), INFINITY) == name##_ru(__VA_ARGS__) && \
         name##_rz(__VA_ARGS__) == name##_rd(__VA_ARGS__) &&                 \
         name##_rn(__VA_ARGS__) >= name##_rd(__VA_ARGS__))

__device__ double after(double x, double toward) { return nextafter(x, toward); }

__global__ void directedRounding(double three, double tiny, int odd) {
  STRADDLES(__fadd, nextafterf, three, tiny);
  STRADDLES(__fsub, nextafterf, three, tiny);
  STRADDLES(__fmul, nextafterf, 1 / three, 1 / three);
  STRADDLES(__fdiv, nextafterf, 1, three);
  STRADDLES(__frcp, nextafterf, three);
  STRADDLES(__fsqrt, nextafterf, three);
  STRADDLES(__fmaf, nextafterf, three, three, tiny);
  STRADDLES(__dadd, after, three, tiny);
  STRADDLES(__dmul, after, 1 / three, 1 / three);
  STRADDLES(__ddiv, after, 1, three);
  STRADDLES(__drcp, after, three);
  STRADDLES(__dsqrt, after, three);
  STRADDLES(__fma, after, three, three, tiny);
  STRADDLES(__double2float, nextafterf, 1 / three);
  STRADDLES(__int2float, nextafterf, odd);
  STRADDLES(__ull2double, after, (1ULL << 63) + odd);
  EXPECT(__double2int_rd(-three / 2) == -2 && __float2ll_ru(-three / 2) == -1);
  EXPECT(__float2uint_rn(-three) == 0 && __double2int_rz(1 / tiny) == 0x7fffffff);
}

__global__ void integers(unsigned x) {
  EXPECT(__popc(x) == 13 && __clz(x) == 3 && __ffs(x) == 4 && __brev(x) == 0x1e6a2c48);
  EXPECT(__umulhi(x, 16) == 1 && __mulhi(-int(x), 16) == -2 && __umul64hi(x, 1ULL << 60) == x / 16);
  EXPECT(__byte_perm(x, ~x, 0x4123) == 0x87563412 && __funnelshift_l(x, x, 8) == 0x34567812);
  EXPECT(__mul24(x, 2) == 0x68acf0 && __sad(-1, x, 1) == x + 2 && __hadd(int(x), 2) == x / 2 + 1);
  EXPECT(__fns(x, 0, 3) == 5 && __fns(x, 31, -2) == 25 && __dp4a(x, 0x01010101U, 1U) == 0x115);
  EXPECT(__vadd4(x, 0xf0f0f0f0) == 0x02244668 && __vaddus4(x, 0xb0b0b0b0) == 0xc2e4ffff);
  EXPECT(__vmaxs2(x, 0x2000ffff) == 0x20005678 && __vsadu4(x, 0) == 0x114);
  EXPECT(__vcmpgtu4(x, 0x40404040) == 0xffff && __vavgu2(x, 0x00010001) == 0x091b2b3d);
  EXPECT(__double2hiint(__hiloint2double(x, 1)) == x && __float_as_uint(__uint_as_float(x)) == x);
}

int main() {
  compareWithHost<double>(1e-12);
  compareWithHost<float>(1e-5);
  identities<<<1, 1>>>(0.375, 2.625);
  directedRounding<<<1, 1>>>(3, 1e-30, (1 << 24) + 1);
  integers<<<1, 1>>>(0x12345678);
  return finish();
}
