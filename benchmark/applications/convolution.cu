// Imaging: a 7 by 7 filter, which reads a shared tile that has a halo.

#include "assess.cuh"

constexpr int Radius = 3, Taps = 2 * Radius + 1, Wide = 32, High = 8;

__global__ void convolve(float *out, const float *in, const float *par, int n) {
  __shared__ float tile[High + 2 * Radius][Wide + 2 * Radius];
  const int left = blockIdx.x * Wide, top = blockIdx.y * High;
  for (int y = threadIdx.y; y < High + 2 * Radius; y += High)
    for (int x = threadIdx.x; x < Wide + 2 * Radius; x += Wide) {
      int column = left + x - Radius, row = top + y - Radius;
      bool inside = column >= 0 && column < n && row >= 0 && row < n;
      tile[y][x] = inside ? in[row * n + column] : 0.f;
    }
  __syncthreads();
  float sum = 0;
#pragma unroll
  for (int j = 0; j < Taps; ++j)
#pragma unroll
    for (int i = 0; i < Taps; ++i)
      sum += par[j * Taps + i] * tile[threadIdx.y + j][threadIdx.x + i];
  out[(top + threadIdx.y) * n + left + threadIdx.x] = sum;
}

void measure() {
  const int n = bench::small ? 32 : 4096;
  const bench::Arrays<float> a(size_t(n) * n, size_t(n) * n, Taps * Taps);
  const dim3 grid(n / Wide, n / High), block(Wide, High);
  auto gradient = clad::gradient(convolve, "out, in, par");
  bench::assess(
      "convolution", a,
      [&] { convolve<<<grid, block>>>(a.out.data, a.in.data, a.par.data, n); },
      [&] {
        gradient.execute_kernel(grid, block, a.out.data, a.in.data, a.par.data,
                                n, a.dOut.data, a.dIn.data, a.dPar.data);
      });
}

int main(int argc, char **argv) { return bench::run(argc, argv, measure); }
