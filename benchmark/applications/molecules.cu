// Molecular dynamics: Lennard-Jones forces from lists of neighbours, with a
// table of parameters for each pair of species.

#include "assess.cuh"

constexpr int Neighbours = 64, Species = 4;

__global__ void forces(float *out, const float *in, const float *par,
                       const int *lists, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n)
    return;
  const auto *atoms = reinterpret_cast<const float4 *>(in);
  const float4 own = atoms[i];
  float3 force = {0, 0, 0};
  for (int k = 0; k < Neighbours; ++k) {
    int j = lists[k * n + i];
    const float4 other = atoms[j];
    const float *pair = par + 2 * (i % Species * Species + j % Species);
    float dx = own.x - other.x, dy = own.y - other.y, dz = own.z - other.z;
    float inverse = 1 / (1 + dx * dx + dy * dy + dz * dz),
          sixth = pair[0] * inverse * inverse * inverse;
    float push = pair[1] * sixth * (2 * sixth - 1) * inverse +
                 own.w * other.w * inverse * sqrtf(inverse);
    force.x += push * dx;
    force.y += push * dy;
    force.z += push * dz;
  }
  out[i] = force.x;
  out[n + i] = force.y;
  out[2 * n + i] = force.z;
}

void measure() {
  const int n = bench::small ? 128 : 1 << 20;
  std::vector<int> near(size_t(Neighbours) * n);
  for (size_t e = 0; e < near.size(); ++e)
    near[e] = int((e / n * 8 + e + size_t(8 * bench::uniform(e, 9))) % n);
  const bench::Buffer<int> lists(near);
  const bench::Arrays<float> a(3 * size_t(n), 4 * size_t(n),
                               2 * Species * Species);
  const dim3 grid(n / 128), block(128);
  auto gradient = clad::gradient(forces, "out, in, par");
  bench::assess(
      "molecules", a,
      [&] {
        forces<<<grid, block>>>(a.out.data, a.in.data, a.par.data, lists.data,
                                n);
      },
      [&] {
        gradient.execute_kernel(grid, block, a.out.data, a.in.data, a.par.data,
                                lists.data, n, a.dOut.data, a.dIn.data,
                                a.dPar.data);
      });
}

int main(int argc, char **argv) { return bench::run(argc, argv, measure); }
