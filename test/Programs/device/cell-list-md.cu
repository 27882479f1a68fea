// Morse forces over a cell list that the block builds in shared memory with
// atomicExch. Atomics apply the third law and count the pairs.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

constexpr int kCells = 4, kAtoms = 64;
constexpr double kBox = 4, kCutoff = 1;

struct PairTerm {
  double energy, forceOverR;
};

struct Morse {
  double depth, width;
  __device__ PairTerm operator()(double r2) const {
    double r = sqrt(r2), e = exp(-width * (r - 0.6));
    double u = depth * e * (e - 2), du = 2 * depth * width * e * (1 - e);
    double s = 1 - r2 / (kCutoff * kCutoff);
    return {u * s * s * s,
            -du * s * s * s / r + 6 * u * s * s / (kCutoff * kCutoff)};
  }
};

template <class Visit>
__device__ void forEachNeighbour(int cx, int cy, const int *head,
                                 const int *next, Visit &&visit) {
  for (int dy = -1; dy <= 1; ++dy)
    for (int dx = -1; dx <= 1; ++dx) {
      int cell =
          (cy + dy + kCells) % kCells * kCells + (cx + dx + kCells) % kCells;
      for (int j = head[cell]; j >= 0; j = next[j])
        visit(j);
    }
}

__global__ void forces(double *out, const double *in, int n) {
  __shared__ double2 position[kAtoms], force[kAtoms];
  __shared__ int head[kCells * kCells], next[kAtoms];
  int i = threadIdx.x;
  if (i < kCells * kCells)
    head[i] = -1;
  __syncthreads();

  int cx = 0, cy = 0;
  if (i < n) {
    position[i] =
        make_double2(kBox * (in[2 * i] - 0.5), kBox * (in[2 * i + 1] - 0.5));
    force[i] = {0, 0};
    cx = min(int(position[i].x), kCells - 1);
    cy = min(int(position[i].y), kCells - 1);
    next[i] = atomicExch(&head[cy * kCells + cx], i);
  }
  __syncthreads();

  __shared__ int pairsLeft;
  if (i == 0)
    pairsLeft = n * (n - 1) / 2;
  __syncthreads();

  const Morse potential{in[2 * n], in[2 * n + 1]};
  double energy = 0;
  if (i < n)
    forEachNeighbour(cx, cy, head, next, [&](int j) {
      if (j <= i)
        return;
      double dx = position[i].x - position[j].x,
             dy = position[i].y - position[j].y;
      dx -= kBox * rint(dx / kBox);
      dy -= kBox * rint(dy / kBox);
      double r2 = dx * dx + dy * dy;
      if (r2 >= kCutoff * kCutoff)
        return;
      auto [u, f] = potential(r2);
      energy += u;
      atomicAdd(&force[i].x, f * dx);
      atomicAdd(&force[i].y, f * dy);
      atomicAdd(&force[j].x, -f * dx);
      atomicAdd(&force[j].y, -f * dy);
      atomicSub(&pairsLeft, 1);
    });
  __syncthreads();

  if (i < n) {
    reinterpret_cast<double2 *>(out)[i] = force[i];
    atomicAdd(&out[2 * n], energy / (n * (n - 1) / 2 - pairsLeft));
  }
}

int main() {
  const int n = 40;
  return CHECK_KERNEL(forces, 1, kAtoms, 0, 2 * n + 1, 2 * n + 2, n);
}
