// std::complex, and the _Complex that it is made of.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: {{^}}0 wrong

#include "agree.h"

#include <complex>
#include <vector>

using Z = std::complex<double>;

double mix(Z z) { return z.real() + 0.37 * z.imag(); }

double arithmetic(double x) {
  Z a(x, x * x), b = 2.0 - a;
  a *= b;
  a /= Z(3, -x);
  b += x;
  b *= x;
  b -= -a / x;
  b.imag(b.imag() * x);
  return mix(a * std::conj(b) + 1.0 / b) + std::norm(a) + (a == b);
}

// Squares of these parts are out of range.
double hugeDivisor(double x) { return mix(Z(1e200 * x, 2e200) / Z(3e200, 1e200 * x * x)); }

double functions(double x) {
  const Z z(x - 1, x * x);
  return std::abs(z) + std::arg(z) + mix(std::exp(z) + std::log(z) + std::sqrt(z) + std::sqrt(-z) + std::polar(x, 2 * x));
}

double trigonometry(double x) {
  const Z z(x, -x * x);
  return mix(std::sin(z) + 2.0 * std::cos(z) + std::tan(z) + std::sinh(z) - 3.0 * std::cosh(z) + std::tanh(z));
}

double powers(double x) {
  const Z z(x, 0.5);
  return mix(std::pow(z, 3) + std::pow(z, x) + std::pow(z, z) + std::pow(x, z));
}

// At 0.7 these lie on an axis, where libraries take short cuts.
double axes(double x) { return mix(std::sqrt(Z(x - 0.7, 2)) + std::pow(Z(2, x - 0.7), 1.5)); }

double transform(double x) {
  std::vector<Z> wave(8);
  for (int k = 0; k < 8; ++k)
    wave[k] = std::complex<long double>(std::sin(k * x), x);
  Z sum = 0;
  for (int k = 0; k < 8; ++k)
    sum += wave[k] * std::polar(1.0, -0.7 * k);
  return std::abs(sum);
}

_Complex double square(_Complex double z) { return z * z; }
double builtIn(double x) {
  _Complex double z = {x, 1}, w = x;
  __imag__ w = x * x;
  z = square(~z) / w - 2 * x;
  z *= x;
  return z != w && z ? __real__ z * __imag__(z + w) : 0;
}

int main() {
  AGREE(arithmetic);
  AGREE(hugeDivisor);
  AGREE(functions);
  AGREE(trigonometry);
  AGREE(powers);
  AGREE(axes);
  AGREE(transform);
  AGREE(builtIn);
  return report();
}
