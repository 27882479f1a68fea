// All pairs of particles, which pass through a tile in shared memory. Only
// those within a cutoff act on each other.

#include "assess.cuh"

constexpr int Tile = 128;

__global__ void pairs(float *out, const float *in, const float *par, int n) {
  __shared__ float4 tile[Tile];
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float x = in[3 * i], y = in[3 * i + 1], z = in[3 * i + 2], energy = 0;
  for (int first = 0; first < n; first += Tile) {
    int own = first + threadIdx.x;
    tile[threadIdx.x] = {in[3 * own], in[3 * own + 1], in[3 * own + 2],
                         par[own]};
    __syncthreads();
    for (int j = 0; j < Tile; ++j) {
      float4 other = tile[j];
      float dx = other.x - x, dy = other.y - y, dz = other.z - z;
      float inside = 0.5f - (dx * dx + dy * dy + dz * dz);
      if (inside > 0)
        energy += other.w * inside * inside * inside * rsqrtf(1 - inside);
    }
    __syncthreads();
  }
  out[i] = energy;
}

void measure() {
  const int n = bench::small ? 256 : 1 << 16;
  const bench::Arrays<float> a(n, 3 * size_t(n), n);
  const dim3 grid(n / Tile), block(Tile);
  auto gradient = clad::gradient(pairs, "out, in, par");
  bench::assess(
      "tiled pairs", a,
      [&] { pairs<<<grid, block>>>(a.out.data, a.in.data, a.par.data, n); },
      [&] {
        gradient.execute_kernel(grid, block, a.out.data, a.in.data, a.par.data,
                                n, a.dOut.data, a.dIn.data, a.dPar.data);
      });
}

int main(int argc, char **argv) { return bench::run(argc, argv, measure); }
