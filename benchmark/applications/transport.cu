// Monte Carlo neutron transport through a mesh of materials, one history to a
// thread, differentiated by cross-sections and nuclide densities.
//
// It uses weighted delta tracking: the cross-sections change a particle's
// weight and never its path, so the tally is smooth in them.

#include "assess.cuh"

constexpr int Nuclides = 8, Materials = 4, Side = 32;
constexpr double Width = 16, Majorant = 2.5, ScatterChance = 0.4,
                 CutoffEnergy = 1e-5, Pi = 3.141592653589793;

struct Particle {
  double x, y, z, u, v, w, energy, weight;
};

struct CrossSections {
  double scatter, absorb;
};

__device__ double nextRandom(unsigned long long &state) {
  state = state * 2806196910506780709ULL + 1;
  return (double(state >> 12) + 0.5) * 0x1p-52;
}

__device__ void pickDirection(Particle &p, unsigned long long &state) {
  double mu = 2 * nextRandom(state) - 1, phi = 2 * Pi * nextRandom(state);
  double sine = sqrt(1 - mu * mu);
  p.u = mu;
  p.v = sine * cos(phi);
  p.w = sine * sin(phi);
}

__device__ int findInterval(const double *energies, int points, double energy) {
  int low = 0, high = points - 1;
  while (high - low > 1) {
    int middle = (low + high) / 2;
    if (energies[middle] > energy)
      high = middle;
    else
      low = middle;
  }
  return low;
}

__device__ CrossSections lookUp(const double *micro, const double *density,
                                const double *energies, int points,
                                double energy) {
  int at = findInterval(energies, points, energy);
  double f = (energy - energies[at]) / (energies[at + 1] - energies[at]);
  CrossSections macro = {0, 0};
  for (int nuclide = 0; nuclide < Nuclides; ++nuclide) {
    const double *low = micro + 2 * (nuclide * points + at), *high = low + 2;
    double atoms = density[nuclide] / Nuclides;
    macro.scatter += atoms * (low[0] + f * (high[0] - low[0]));
    macro.absorb += 0.1 * atoms * (low[1] + f * (high[1] - low[1]));
  }
  return macro;
}

__global__ void transport(double *heating, const double *micro,
                          const double *density, const double *energies,
                          int points, const int *materialOf, int histories) {
  int id = blockIdx.x * blockDim.x + threadIdx.x;
  if (id >= histories)
    return;
  unsigned long long state = (id + 1) * 0x9E3779B97F4A7C15ULL;
  state ^= state >> 29;
  Particle p;
  p.x = Width * nextRandom(state);
  p.y = Width * nextRandom(state);
  p.z = Width * nextRandom(state);
  p.energy = 0.2 + 0.8 * nextRandom(state);
  p.weight = 1;
  pickDirection(p, state);

  while (p.energy > CutoffEnergy) {
    double distance = -log(nextRandom(state)) / Majorant;
    p.x += distance * p.u;
    p.y += distance * p.v;
    p.z += distance * p.w;
    if (fmin(p.x, fmin(p.y, p.z)) < 0 || fmax(p.x, fmax(p.y, p.z)) >= Width)
      break;
    constexpr double scale = Side / Width;
    int cell =
        (int(p.z * scale) * Side + int(p.y * scale)) * Side + int(p.x * scale);
    CrossSections sigma = lookUp(micro, density + Nuclides * materialOf[cell],
                                 energies, points, p.energy);
    atomicAdd(&heating[cell], p.weight * p.energy * sigma.absorb / Majorant);
    if (nextRandom(state) < ScatterChance) {
      p.weight *= sigma.scatter / (Majorant * ScatterChance);
      p.energy *= 0.3 + 0.7 * nextRandom(state);
      pickDirection(p, state);
    } else {
      p.weight *=
          (1 - (sigma.scatter + sigma.absorb) / Majorant) / (1 - ScatterChance);
    }
  }
}

void measure() {
  const int histories = bench::small ? 100 : 1 << 20,
            points = bench::small ? 64 : 1 << 14;
  std::vector<double> logGrid(points);
  for (int i = 0; i < points; ++i)
    logGrid[i] = std::pow(CutoffEnergy, 1 - double(i) / (points - 1));
  const bench::Buffer<double> energies(logGrid);
  const bench::Buffer<int> materialOf(Side * Side * Side);
  materialOf.randomize(9, 0, Materials);
  const bench::Arrays<double> a(materialOf.size, 2 * Nuclides * points,
                                Materials * Nuclides);

  const dim3 grid(bench::blocksFor(histories, 128)), block(128);
  auto gradient = clad::gradient(transport, "heating, micro, density");
  bench::assess(
      "transport", a,
      [&] {
        transport<<<grid, block>>>(a.out.data, a.in.data, a.par.data,
                                   energies.data, points, materialOf.data,
                                   histories);
      },
      [&] {
        gradient.execute_kernel(grid, block, a.out.data, a.in.data, a.par.data,
                                energies.data, points, materialOf.data,
                                histories, a.dOut.data, a.dIn.data,
                                a.dPar.data);
      });
}

int main(int argc, char **argv) { return bench::run(argc, argv, measure); }
