// Objects, and their adjoints, keep the alignment that they ask for.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: {{^}}0 wrong

#include "agree.h"

#include <cstdint>
#include <cstdlib>
#include <memory>
#include <vector>

void requireAligned(const void *p) { wrong += reinterpret_cast<std::uintptr_t>(p) % 256 != 0; }

double product(const double *v) {
  requireAligned(v);
  return v[0] * v[1];
}

namespace clad::custom_derivatives {
void product_effects(Call &call, const double *v) { call.reads(v, 0); }
void product_pullback(const double *, double d_result, double *d_v) {
  requireAligned(d_v);
  // Each caller passes {x, 2}.
  d_v[0] += 2 * d_result;
}
} // namespace clad::custom_derivatives

struct alignas(256) Block {
  double v[2];
};
struct Owner : Block {
  ~Owner() { v[0] = 0; }
};

double fill(double *v, double x) {
  v[0] = x;
  v[1] = 2;
  return product(v);
}

alignas(256) double small[2], large[10000];

double variables(double x) {
  alignas(256) double local[2];
  Block big[300];
  return fill(local, x) * fill(small, x) * fill(large, x) * fill(big[7].v, x);
}

double allocations(double x) {
  std::vector<Block> blocks(3);
  auto one = std::make_unique<Block>();
  auto *several = new Owner[2];
  auto *first = static_cast<double *>(std::aligned_alloc(256, 256));
  double *second = nullptr;
  if (posix_memalign(reinterpret_cast<void **>(&second), 256, 16))
    std::abort();
  const double result = fill(blocks[1].v, x) * fill(one->v, x) * fill(several[1].v, x) * fill(first, x) * fill(second, x);
  delete[] several;
  std::free(first);
  std::free(second);
  return result;
}

int main() {
  AGREE(variables);
  AGREE(allocations);
  return report();
}
