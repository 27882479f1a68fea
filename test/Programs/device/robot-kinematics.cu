// Forward kinematics from one portable library, run on the host and in a
// kernel. Its bodies differ by __CUDA_ARCH__, in their results too.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

#define PORTABLE __host__ __device__ inline

namespace portable {

PORTABLE double load(const double *p) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 350
  return __ldg(p);
#else
  return *p;
#endif
}

PORTABLE void add(double *target, double value) {
#ifdef __CUDA_ARCH__
  atomicAdd(target, value);
#else
  *target += value;
#endif
}

PORTABLE double inverseRoot(double x) {
#ifdef __CUDA_ARCH__
  // The argument is near one, so a few Newton steps will do.
  double y = 1;
  for (int step = 0; step < 8 && fabs(x * y * y - 1) > 1e-3; ++step)
    y *= 1.5 - 0.5 * x * y * y;
  return y;
#else
  return 1 / std::sqrt(x);
#endif
}

} // namespace portable

struct Quaternion {
  double w = 1, v[3] = {};
  PORTABLE Quaternion operator~() const { return {w, {-v[0], -v[1], -v[2]}}; }
  PORTABLE Quaternion operator*(const Quaternion &q) const {
    Quaternion r{w * q.w};
    for (int i = 0; i < 3; ++i) {
      int j = (i + 1) % 3, k = (i + 2) % 3;
      r.w -= v[i] * q.v[i];
      r.v[i] = w * q.v[i] + q.w * v[i] + v[j] * q.v[k] - v[k] * q.v[j];
    }
    return r;
  }
};

template <int... Axes>
PORTABLE void reach(double *tip, const double *joints, const double *lengths) {
  Quaternion frame;
  auto link = [&](int axis) {
    double t = 0.5 * portable::load(joints++);
    Quaternion turn{portable::inverseRoot(1 + t * t)};
    turn.v[axis] = t * turn.w;
    frame = frame * turn;
    Quaternion offset =
        frame * Quaternion{0, {portable::load(lengths++)}} * ~frame;
    for (int i = 0; i < 3; ++i)
      portable::add(tip + i, offset.v[i]);
  };
  (link(Axes), ...);
}

__global__ void sumTips(double *sum, const double *poses,
                        const double *lengths) {
  reach<2, 1, 0, 1>(sum, poses + 4 * threadIdx.x, lengths);
}

constexpr int kPoses = 6, kValues = 4 * (kPoses + 1);

double spread(const double *x) {
  double *values, *sum, mean[3], first[3] = {};
  cudaMalloc(&values, kValues * sizeof(double));
  cudaMalloc(&sum, sizeof(mean));
  cudaMemcpy(values, x, kValues * sizeof(double), cudaMemcpyHostToDevice);
  cudaMemset(sum, 0, sizeof(mean));
  sumTips<<<1, kPoses>>>(sum, values + 4, values);
  reach<2, 1, 0, 1>(first, x + 4, x);
  cudaMemcpy(mean, sum, sizeof(mean), cudaMemcpyDeviceToHost);
  cudaFree(values);
  cudaFree(sum);
  double distance = 0;
  for (int i = 0; i < 3; ++i)
    distance += std::pow(mean[i] / kPoses - first[i], 2);
  return distance;
}

int main() { return CHECK_HOST(spread, kValues); }
