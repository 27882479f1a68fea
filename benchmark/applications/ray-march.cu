// Rays through a grid of densities and colours, each until it is opaque.

#include "assess.cuh"

constexpr int Cells = 128;

__global__ void march(float *out, const float *in, const float *par, int n) {
  int px = blockIdx.x * blockDim.x + threadIdx.x,
      py = blockIdx.y * blockDim.y + threadIdx.y;
  float u = (px + 0.5f) / n, v = (py + 0.5f) / n, light = 1, colour = 0;
  // NOLINTNEXTLINE(bugprone-float-loop-counter): the steps are exact.
  for (float t = 0; t < 1 && light > 1e-9f; t += 1.f / 256) {
    float x = (Cells - 2) * (u * (0.7f + 0.3f * t)),
          y = (Cells - 2) * (v * (0.7f + 0.3f * t)), z = (Cells - 2) * t;
    int i = int(x), j = int(y), k = int(z);
    float fx = x - i, fy = y - j, fz = z - k, density = 0, shade = 0;
    for (int c = 0; c < 4; ++c) {
      const float *cell =
          in + 2 * (((k + c / 2) * Cells + j + c % 2) * Cells + i);
      float weight = (c / 2 ? fz : 1 - fz) * (c % 2 ? fy : 1 - fy);
      density += weight * (cell[0] + fx * (cell[2] - cell[0]));
      shade += weight * (cell[1] + fx * (cell[3] - cell[1]));
    }
    float fade = __expf(-0.01f * par[0] * density);
    colour += light * (1 - fade) * shade;
    light *= fade;
  }
  out[py * n + px] = colour;
}

void measure() {
  const int n = bench::small ? 16 : 1024;
  const bench::Arrays<float> a(size_t(n) * n, size_t(2) * Cells * Cells * Cells,
                               1);
  const dim3 grid(n / 16, n / 8), block(16, 8);
  auto gradient = clad::gradient(march, "out, in, par");
  bench::assess(
      "ray march", a,
      [&] { march<<<grid, block>>>(a.out.data, a.in.data, a.par.data, n); },
      [&] {
        gradient.execute_kernel(grid, block, a.out.data, a.in.data, a.par.data,
                                n, a.dOut.data, a.dIn.data, a.dPar.data);
      });
}

int main(int argc, char **argv) { return bench::run(argc, argv, measure); }
