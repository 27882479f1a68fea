// A zero adjoint contributes zero through an infinite or NaN slope, however the
// product is spelled: alone, in a run that is first tried plainly, or in a rule.

// REQUIRES: cuda
// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// RUN: %run CUCLAD_GENERAL_KERNELS=1 %t | FileCheck %s
// CHECK-COUNT-8: PASS

// The loop of a product of tiles keeps its plain products.
// RUN: %dump %s | FileCheck %s --check-prefix=TEXT
// TEXT-LABEL: paddedProduct_grad_0_1(
// TEXT: _sum += _all{{.*}} *
// TEXT: if (clad::any_nan(_sum))
// So does a loop that sums into a short array. Its second try bounds no registers.
// TEXT-LABEL: static __global__ void emptyCells_grad_0_1(
// TEXT: if (clad::any_nan({{.*}}_d_f[4]

#include "check.h"

/// A mask of minus infinity meets a scale that has a derivative.
__global__ void maskedSoftmax(double *out, const double *in, int n) {
  const int row = threadIdx.x;
  double logits[6], total = 0;
  for (int j = 0; j < n; ++j)
    logits[j] = (in[row * n + j] + (j > row ? -INFINITY : 0)) * in[n * n] / in[n * n + 1];
  for (int j = 0; j < n; ++j)
    total += exp(logits[j]);
  for (int j = 0; j < n; ++j)
    out[row * n + j] = exp(logits[j]) / total;
}

/// The rows past n hold NaN, and their results are not stored.
__global__ void paddedProduct(double *out, const double *in, int n) {
  __shared__ double a[8][8], b[8][8];
  const int x = threadIdx.x, y = threadIdx.y;
  a[y][x] = y < n ? in[y * 8 + x] : NAN;
  b[y][x] = in[64 + y * 8 + x];
  __syncthreads();
  double sum = 0;
  for (int k = 0; k < 8; ++k)
    sum += a[y][k] * b[k][x];
  if (y < n)
    out[y * 8 + x] = sum;
}

/// A body's pull on itself is computed, and then dropped.
__global__ void gravity(double *out, const double *in, int n) {
  const int i = threadIdx.x;
  double ax = 0, ay = 0;
  for (int j = 0; j < n; ++j) {
    const double dx = (in[j] + 2 * j) - (in[i] + 2 * i), dy = in[n + j] - in[n + i];
    const double inverse = rsqrt(dx * dx + dy * dy), pull = in[2 * n + j] * inverse * inverse * inverse;
    const double px = pull * dx, py = pull * dy;
    ax += j == i ? 0 : px;
    ay += j == i ? 0 : py;
  }
  out[i] = ax, out[n + i] = ay;
}

/// The infinite adjoint of a distance to itself meets a slope of zero.
__global__ void distances(double *out, const double *in, int n) {
  const int i = threadIdx.x;
  double sum = 0;
  for (int j = 0; j < n; ++j) {
    const double dx = in[i] - in[j], dy = in[n + i] - in[n + j];
    sum += sqrt(dx * dx + dy * dy);
  }
  out[i] = sum;
}

/// A loop that is replayed, with measurements missing.
__global__ void filter(double *out, const double *in, int n) {
  double state = in[threadIdx.x];
  for (int step = 0; step < n; ++step) {
    const double seen = step % 3 ? in[4 + step % 5] : NAN;
    const double next = state + 0.1 * in[9] * (seen - state) / (1 + seen * state);
    state = isnan(next) ? state * 0.999 : next;
  }
  out[threadIdx.x] = state;
}

/// Every other cell is empty, so its speed is NaN. Its results are dropped.
__global__ void emptyCells(double *out, const double *in, int n) {
  const int i = threadIdx.x;
  double f[5], mass = 0, speed = 0;
  for (int q = 0; q < 5; ++q) {
    f[q] = i % 2 ? in[q * n + i] * in[q * n + i] : 0;
    mass += f[q], speed += (q - 2) * f[q];
  }
  speed /= mass;
  const double rate = in[5 * n + i];
  for (int q = 0; q < 5; ++q) {
    const double next = f[q] + rate * (mass * speed * q - f[q] * speed);
    out[q * n + i] = mass > 0 ? next : f[q] + rate;
  }
}

double root(double x) { return sqrt(x); }
namespace clad::custom_derivatives {
void root_pullback(double x, double seed, double *dx) { *dx += seed * 0.5 / sqrt(x); }
} // namespace clad::custom_derivatives

double onHost(const double *x) {
  const double same = x[0], zero = x[0] - same, bad = log(-x[1]) * x[2], pole = x[1] / zero;
  const double dropped[] = {bad, pole, acos(1 + zero), pow(zero, x[2] / 2), cbrt(zero), x[0] * x[1]};
  double sum = fmax(root(zero), x[2]) + x[1] / (1 + exp(1e4 * x[0])) + 0 * root(zero);
  for (int i = 0; i < 6; ++i)
    sum += i == 5 ? dropped[i] : 0;
  return sum;
}

double steep(double x) { return 3 * sqrt(x); }

int main() {
  CHECK_KERNEL(maskedSoftmax, 1, 6, 0, 36, 38, 6);
  CHECK_KERNEL(paddedProduct, 1, dim3(8, 8), 0, 40, 128, 5);
  CHECK_KERNEL(gravity, 1, 32, 0, 64, 96, 32);
  CHECK_KERNEL(distances, 1, 8, 0, 8, 16, 8);
  CHECK_KERNEL(filter, 1, 4, 0, 4, 10, 150);
  CHECK_KERNEL(emptyCells, 1, 8, 0, 40, 48, 8);
  CHECK_HOST(onHost, 3);
  double slope = 0;
  clad::gradient(steep).execute(0, &slope);
  if (slope != INFINITY)
    check::fail("an infinite slope is hidden");
  std::puts("PASS");
}
