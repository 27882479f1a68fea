// while, do-while, break, continue, switch fallthrough, and side effects inside
// expressions.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

constexpr int kCapacity = 5;

__global__ void discountedEvents(double *out, const double *in, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  const double *samples = in + i * n;

  // Keep the first few samples above the noise floor, discounted by those
  // before them.
  double events[kCapacity], discount = 1.0, sample;
  int count = 0, k = 0;
  while (k < n && (sample = samples[k++]) < 1.45) {
    if (sample < 0.7)
      continue;
    events[count++] = discount *= sample;
    if (count == kCapacity)
      break;
  }

  double score = samples[0];
  switch (count) {
  case 0:
    score = -score;
    break;
  default:
    score += events[3] * events[count - 1];
    [[fallthrough]];
  case 3:
    score *= events[2];
    [[fallthrough]];
  case 2:
    score += sin(events[1]);
    [[fallthrough]];
  case 1:
    score *= events[0];
  }

  double level = 1.0 + score * score;
  do {
    level = sqrt(level);
  } while (level > 1.3);
  out[i] = level + discount;
}

int main() {
  const int threads = 64, n = 7;
  return CHECK_KERNEL(discountedEvents, 2, 32, 0, threads, threads * n, n);
}
