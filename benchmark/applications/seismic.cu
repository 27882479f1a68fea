// Seismic imaging: a step of a wave in 3D. Each thread walks along z with a
// queue of registers, and each plane passes through shared memory.

#include "assess.cuh"

constexpr int Radius = 4, Wide = 32, High = 16;
__constant__ float weights[Radius + 1] = {-8.54f, 1.6f, -0.2f, 0.0254f,
                                          -0.0018f};

__global__ void wave(float *out, const float *in, const float *par, int n) {
  __shared__ float plane[High + 2 * Radius][Wide + 2 * Radius];
  const int row = n + 2 * Radius, slab = row * row;
  const int tx = threadIdx.x + Radius, ty = threadIdx.y + Radius;
  int at = (blockIdx.y * High + ty) * row + blockIdx.x * Wide + tx;
  float queue[2 * Radius + 1];
#pragma unroll
  for (int k = 1; k <= 2 * Radius; ++k)
    queue[k] = in[at + (k - 1) * slab];
  at += Radius * slab;
  for (int z = 0; z < n; ++z, at += slab) {
#pragma unroll
    for (int k = 0; k < 2 * Radius; ++k)
      queue[k] = queue[k + 1];
    queue[2 * Radius] = in[at + Radius * slab];
    __syncthreads();
    if (threadIdx.y < Radius) {
      plane[threadIdx.y][tx] = in[at - Radius * row];
      plane[ty + High][tx] = in[at + High * row];
    }
    if (threadIdx.x < Radius) {
      plane[ty][threadIdx.x] = in[at - Radius];
      plane[ty][tx + Wide] = in[at + Wide];
    }
    plane[ty][tx] = queue[Radius];
    __syncthreads();
    float sum = weights[0] * queue[Radius];
#pragma unroll
    for (int k = 1; k <= Radius; ++k)
      sum += weights[k] *
             (queue[Radius - k] + queue[Radius + k] + plane[ty - k][tx] +
              plane[ty + k][tx] + plane[ty][tx - k] + plane[ty][tx + k]);
    out[at] = 2 * queue[Radius] + 0.1f * par[at] * sum;
  }
}

void measure() {
  const int n = bench::small ? 32 : 384, row = n + 2 * Radius;
  const size_t cells = size_t(row) * row * row;
  const bench::Arrays<float> a(cells, cells, cells);
  const dim3 grid(n / Wide, n / High), block(Wide, High);
  auto gradient = clad::gradient(wave, "out, in, par");
  bench::assess(
      "seismic", a,
      [&] { wave<<<grid, block>>>(a.out.data, a.in.data, a.par.data, n); },
      [&] {
        gradient.execute_kernel(grid, block, a.out.data, a.in.data, a.par.data,
                                n, a.dOut.data, a.dIn.data, a.dPar.data);
      });
}

int main(int argc, char **argv) { return bench::run(argc, argv, measure); }
