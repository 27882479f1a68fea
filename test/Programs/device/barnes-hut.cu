// A tree code: moments built level by level in shared memory, then a mutually
// recursive walk with a scope guard and an accumulator passed by reference.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

#include <initializer_list>

constexpr int kLeaves = 16;

struct Body {
  double x, mass;
};
struct Node : Body {
  double size;
};

struct Walk {
  const Node *tree;
  double x, softening;
  double potential = 0, weight = 1;

  // Screens each level of the tree a little more than the one above it.
  struct Screen {
    double &weight;
    const double saved;
    __device__ Screen(double &weight, double factor)
        : weight(weight), saved(weight) {
      weight *= factor;
    }
    __device__ ~Screen() { weight = saved; }
  };

  __device__ double interact(const Body &body) {
    double d = body.x - x, inverse = rsqrt(d * d + softening);
    potential -= weight * body.mass * inverse;
    return weight * body.mass * d * inverse * inverse * inverse;
  }
  __device__ __noinline__ void open(int node, double &force) {
    Screen screen(weight, exp(-0.01 * softening * tree[node].mass));
    for (int child : {2 * node, 2 * node + 1})
      visit(child, force);
  }
  __device__ __noinline__ void visit(int node, double &force) {
    if (node < kLeaves && tree[node].size > 0.6 * fabs(tree[node].x - x))
      return open(node, force);
    force += interact(tree[node]);
  }
};

__global__ void gravity(double *out, const double *in, int n) {
  __shared__ Node tree[2 * kLeaves];
  const int i = threadIdx.x;
  tree[kLeaves + i] = {{i + in[i], in[n + i]}, 0};
  __syncthreads();
  for (int level = kLeaves / 2; level; level /= 2) {
    if (i < level) {
      const Node *left = &tree[2 * (level + i)], *right = left + 1;
      Node &parent = tree[level + i];
      parent.mass = left->mass + right->mass;
      parent.x = (left->mass * left->x + right->mass * right->x) / parent.mass;
      parent.size = double(kLeaves) / level;
    }
    __syncthreads();
  }
  Walk walk{tree, tree[kLeaves + i].x, in[2 * n]};
  walk.visit(1, out[i]);
  out[n + i] = walk.potential;
}

int main() {
  cudaDeviceSetLimit(cudaLimitStackSize, 8192);
  return CHECK_KERNEL(gravity, 1, kLeaves, 0, 2 * kLeaves, 2 * kLeaves + 1,
                      kLeaves);
}
