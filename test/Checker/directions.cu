// clad::check_gradient accepts a right jvp or hvp, and finds a wrong one.

// REQUIRES: cuda
// RUN: %build -O0 %s -o %t
// RUN: %run %t | FileCheck %s

#include "clad/Differentiator/CheckGradient.h"

double cube(double x) { return x * x * x; }
double square(double x) { return x * x; }

double slip = 1, deeperSlip = 1;

namespace clad::custom_derivatives {
ValueAndPushforward<double, double> square_pushforward(double x, double t_x) {
  return {x * x, 2 * x * t_x * deeperSlip};
}
ValueAndPushforward<double, double> cube_pushforward(double x, double t_x) {
  return {x * x * x, 3 * square(x) * t_x * slip};
}
} // namespace clad::custom_derivatives

double mix(double a, const double *v, std::vector<double> &out) {
  out[0] *= a * v[0];
  return cube(v[1]) * a;
}

__global__ void wave(float *out, const float *in, float gain) {
  out[threadIdx.x] *= gain * gain * sinf(in[threadIdx.x]);
}

template <class Made>
void checkMix(Made made) {
  const double v[] = {0.7, 1.3};
  const clad::CheckReport report = clad::check_gradient(mix, made, 1.5, v, std::vector<double>{2, 3});
  std::printf("%d %s\n", int(report.verdict), report.text.c_str());
}

int main() {
  // CHECK-COUNT-2: {{^}}0
  checkMix(clad::jvp(mix));
  checkMix(clad::hvp(mix));
  // CHECK-NEXT: {{^}}2 {{.*}}v[1]
  slip = 1.01;
  checkMix(clad::jvp(mix));
  // CHECK-NEXT: {{^}}0
  // CHECK-NEXT: {{^}}2 {{.*}}v[1]
  slip = 1, deeperSlip = 1.01;
  checkMix(clad::jvp(mix));
  checkMix(clad::hvp(mix));

  // CHECK-NEXT: {{^}}1 1
  const float values[] = {0.5, 0.6, 0.7, 0.8, 0.9, 1};
  float *memory;
  cudaMalloc(&memory, sizeof values);
  cudaMemcpy(memory, values, sizeof values, cudaMemcpyHostToDevice);
  const auto out = clad::buffer(memory, 3), in = clad::buffer(memory + 3, 3);
  std::printf("%d %d\n", bool(clad::check_gradient(wave, clad::jvp(wave), 1, 3, out, in, 1.5f)),
              bool(clad::check_gradient(wave, clad::hvp(wave), 1, 3, out, in, 1.5f)));
  cudaFree(memory);
}
