// Statistics: each point's log-likelihood under a mixture of Gaussians, whose
// parameters the block first copies to shared memory.

#include "assess.cuh"

constexpr int Dimensions = 8, Components = 32, Each = 2 * Dimensions + 1;

__global__ void likelihood(float *out, const float *in, const float *par,
                           int n) {
  __shared__ float model[Components * Each];
  for (int e = threadIdx.x; e < Components * Each; e += blockDim.x)
    model[e] = par[e];
  __syncthreads();
  int p = blockIdx.x * blockDim.x + threadIdx.x;
  if (p >= n)
    return;
  float x[Dimensions], density = 0;
  for (int d = 0; d < Dimensions; ++d)
    x[d] = in[p * Dimensions + d];
  for (int c = 0; c < Components; ++c) {
    const float *own = model + c * Each;
    float distance = 0;
    for (int d = 0; d < Dimensions; ++d) {
      float z = (x[d] - own[d]) * own[Dimensions + d];
      distance += z * z;
    }
    density += own[2 * Dimensions] * expf(-0.5f * distance);
  }
  out[p] = logf(density);
}

void measure() {
  const int n = bench::small ? 100 : 1 << 22;
  const bench::Arrays<float> a(n, size_t(n) * Dimensions, Components * Each);
  const dim3 grid(bench::blocksFor(n, 256)), block(256);
  auto gradient = clad::gradient(likelihood, "out, in, par");
  bench::assess(
      "mixture", a,
      [&] {
        likelihood<<<grid, block>>>(a.out.data, a.in.data, a.par.data, n);
      },
      [&] {
        gradient.execute_kernel(grid, block, a.out.data, a.in.data, a.par.data,
                                n, a.dOut.data, a.dIn.data, a.dPar.data);
      });
}

int main(int argc, char **argv) { return bench::run(argc, argv, measure); }
