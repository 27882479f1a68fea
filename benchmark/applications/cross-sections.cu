// Cross sections of materials: each thread interpolates in the tables of 4 to
// 200 nuclides, and its neighbours in those of other materials.

#include "assess.cuh"

constexpr int Nuclides = 256, Points = 8192, Channels = 5;

__global__ void sections(double *out, const double *in, const double *par,
                         int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n)
    return;
  unsigned hash = i * 2654435761u;
  int material = (hash >> 8) % 8, count = material ? 4 * material : 200;
  double total[Channels] = {};
  for (int j = 0; j < count; ++j) {
    hash = hash * 1664525u + 1013904223u;
    int nuclide = (material * 31 + j) % Nuclides;
    const double *low =
        par + (nuclide * Points + (hash >> 8) % (Points - 1)) * (Channels + 1);
    const double *high = low + Channels + 1;
    double f = (high[0] - in[i]) / (2 + high[0] - low[0]);
    for (int c = 0; c < Channels; ++c)
      total[c] += high[c + 1] - f * (high[c + 1] - low[c + 1]);
  }
  for (int c = 0; c < Channels; ++c)
    out[c * n + i] = total[c];
}

void measure() {
  const int n = bench::small ? 64 : 1 << 20;
  const bench::Arrays<double> a(size_t(Channels) * n, n,
                                size_t(Nuclides) * Points * (Channels + 1));
  const dim3 grid(bench::blocksFor(n, 128)), block(128);
  auto gradient = clad::gradient(sections, "out, in, par");
  bench::assess(
      "cross sections", a,
      [&] { sections<<<grid, block>>>(a.out.data, a.in.data, a.par.data, n); },
      [&] {
        gradient.execute_kernel(grid, block, a.out.data, a.in.data, a.par.data,
                                n, a.dOut.data, a.dIn.data, a.dPar.data);
      });
}

int main(int argc, char **argv) { return bench::run(argc, argv, measure); }
