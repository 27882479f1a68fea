// Front-to-back blending of Gaussians fetched in batches into shared structs,
// until __syncthreads_count finds every pixel opaque.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

#include <cooperative_groups.h>

namespace cg = cooperative_groups;

constexpr int kSide = 4, kBatch = kSide * kSide, kChannels = 3;

struct Splat {
  double2 mean;
  double3 conic;
  double opacity;
  int id;
};

__device__ Splat project(const double *p, int id) {
  double s, c;
  sincos(3 * p[2], &s, &c);
  double a = 0.1 / (p[3] * p[3]), b = 0.1 / (p[4] * p[4]);
  return {{7 * (p[0] - 0.5), 4 * (p[1] - 0.5)},
          {a * c * c + b * s * s, (a - b) * s * c, a * s * s + b * c * c},
          0.7 * p[5],
          id};
}

__global__ void __launch_bounds__(kBatch)
    rasterise(double *out, const double *in, int n) {
  auto block = cg::this_thread_block();
  const int width = 7;
  uint2 pixel = {block.group_index().x * kSide + block.thread_index().x,
                 block.thread_index().y};
  const double *colours = in + 6 * n;
  bool inside = pixel.x < width, done = !inside;
  __shared__ Splat batch[kBatch];

  double transmittance = 1, colour[kChannels] = {0};
  for (int round = 0, toDo = n; toDo > 0; ++round, toDo -= kBatch) {
    if (__syncthreads_count(done) == kBatch)
      break;
    if (int id = round * kBatch + block.thread_rank(); id < n)
      batch[block.thread_rank()] = project(in + 6 * id, id);
    block.sync();

    for (int j = 0; !done && j < min(kBatch, toDo); ++j) {
      const auto &[mean, conic, opacity, id] = batch[j];
      double2 d = {mean.x - pixel.x, mean.y - pixel.y};
      double power = -0.5 * (conic.x * d.x * d.x + conic.z * d.y * d.y) -
                     conic.y * d.x * d.y;
      if (power > 0)
        continue;
      double alpha = min(0.99, opacity * exp(power));
      if (alpha < 1.0 / 255)
        continue;
      double remaining = transmittance * (1 - alpha);
      if (remaining < 1e-3) {
        done = true;
        continue;
      }
      for (int c = 0; c < kChannels; ++c)
        colour[c] += colours[id * kChannels + c] * alpha * transmittance;
      transmittance = remaining;
    }
  }
  if (inside)
    for (int c = 0; c < kChannels; ++c) {
      double &target = out[(c * kSide + pixel.y) * width + pixel.x];
      target = colour[c] + transmittance * target;
    }
}

int main() {
  const int n = 70;
  return CHECK_KERNEL(rasterise, 2, dim3(kSide, kSide), 0,
                      kChannels * kSide * 7, 9 * n, n);
}
