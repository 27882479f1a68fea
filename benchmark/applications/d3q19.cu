// One D3Q19 lattice Boltzmann step through a porous medium: periodic streaming,
// bounce-back at solid cells, and BGK collision with one relaxation time.

#include "assess.cuh"

constexpr int Q = 19;

// After the rest population, opposite directions are neighbours.
// clang-format off
__constant__ int ex[Q] = {0, 1,-1, 0, 0, 0, 0, 1,-1, 1,-1, 0, 0, 1,-1, 1,-1, 0, 0};
__constant__ int ey[Q] = {0, 0, 0, 1,-1, 0, 0, 1,-1, 0, 0, 1,-1,-1, 1, 0, 0, 1,-1};
__constant__ int ez[Q] = {0, 0, 0, 0, 0, 1,-1, 0, 0, 1,-1, 1,-1, 0, 0,-1, 1,-1, 1};
// clang-format on

__device__ int opposite(int q) { return q == 0 ? 0 : q % 2 ? q + 1 : q - 1; }

__device__ int wrap(int i, int n) { return i < 0 ? n - 1 : i == n ? 0 : i; }

__device__ float equilibrium(int q, float rho, float ux, float uy, float uz) {
  float weight = q == 0 ? 1.0f / 3 : q < 7 ? 1.0f / 18 : 1.0f / 36;
  float eu = ex[q] * ux + ey[q] * uy + ez[q] * uz;
  return weight * rho *
         (1 + 3 * eu + 4.5f * eu * eu - 1.5f * (ux * ux + uy * uy + uz * uz));
}

__global__ void streamCollide(float *__restrict__ next,
                              const float *__restrict__ previous,
                              const float *__restrict__ viscosity,
                              const unsigned char *__restrict__ solid, int nx,
                              int ny, int nz) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y, z = blockIdx.z;
  if (x >= nx)
    return;
  size_t cells = size_t(nx) * ny * nz, cell = (size_t(z) * ny + y) * nx + x;
  if (solid[cell])
    return;

  float f[Q], rho = 0, ux = 0, uy = 0, uz = 0;
#pragma unroll
  for (int q = 0; q < Q; ++q) {
    size_t from =
        (size_t(wrap(z - ez[q], nz)) * ny + wrap(y - ey[q], ny)) * nx +
        wrap(x - ex[q], nx);
    f[q] = solid[from] ? previous[opposite(q) * cells + cell]
                       : previous[q * cells + from];
    rho += f[q];
    ux += ex[q] * f[q];
    uy += ey[q] * f[q];
    uz += ez[q] * f[q];
  }
  ux /= rho;
  uy /= rho;
  uz /= rho;

  float omega = 1 / (0.3f * *viscosity + 0.5f);
#pragma unroll
  for (int q = 0; q < Q; ++q)
    next[q * cells + cell] =
        f[q] + omega * (equilibrium(q, rho, ux, uy, uz) - f[q]);
}

void measure() {
  const int n = bench::small ? 6 : 128;
  const size_t cells = size_t(n) * n * n;
  // A cubic packing of spheres, which fill a tenth of the volume.
  const int period = std::min(n, 32);
  auto offset = [&](size_t i) { return double(i % period) / period - 0.5; };
  std::vector<unsigned char> spheres(cells);
  for (size_t i = 0; i < cells; ++i)
    spheres[i] = std::hypot(offset(i), offset(i / n), offset(i / n / n)) < 0.29;
  const bench::Buffer<unsigned char> solid(spheres);
  const bench::Arrays<float> a(Q * cells, Q * cells, 1);

  const dim3 grid(bench::blocksFor(n, 128), n, n), block(128);
  auto gradient = clad::gradient(streamCollide, "next, previous, viscosity");
  bench::assess(
      "d3q19", a,
      [&] {
        streamCollide<<<grid, block>>>(a.out.data, a.in.data, a.par.data,
                                       solid.data, n, n, n);
      },
      [&] {
        gradient.execute_kernel(grid, block, a.out.data, a.in.data, a.par.data,
                                solid.data, n, n, n, a.dOut.data, a.dIn.data,
                                a.dPar.data);
      });
}

int main(int argc, char **argv) { return bench::run(argc, argv, measure); }
