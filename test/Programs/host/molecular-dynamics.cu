// Velocity Verlet on managed particles that mix integers and reals. The host
// rescales velocities between launches, and times the run.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// RUN: %run CUCLAD_MEMORY_BUDGET=4K %t | FileCheck %s
// CHECK: PASS

#include "check.h"

#include <chrono>
#include <iomanip>
#include <iostream>
#include <random>
#include <sstream>

constexpr int ATOMS = 12, SPECIES = 2, STEPS = 6;

struct Vec {
  double x, y;
  __host__ __device__ Vec &operator+=(Vec o) {
    x += o.x;
    y += o.y;
    return *this;
  }
};
__host__ __device__ inline Vec operator-(Vec a, Vec b) {
  return {a.x - b.x, a.y - b.y};
}
__host__ __device__ inline Vec operator*(double s, Vec a) {
  return {s * a.x, s * a.y};
}
__host__ __device__ inline double norm2(Vec a) { return a.x * a.x + a.y * a.y; }

struct Atom {
  int species;
  Vec position, velocity;
  bool frozen;
};

struct ForceField {
  double strength[SPECIES];
  double range;
};

__global__ void computeForces(Vec *forces, const Atom *atoms, int n,
                              ForceField field) {
  const int i = threadIdx.x;
  Vec total{0, 0};
  for (int j = 0; j < n; ++j) {
    if (j == i)
      continue;
    const Vec d = atoms[i].position - atoms[j].position;
    total += field.strength[atoms[i].species] *
             field.strength[atoms[j].species] * exp(-norm2(d) / field.range) *
             d;
  }
  forces[i] = total;
}

__global__ void integrate(Atom *atoms, const Vec *forces, double kick,
                          double drift) {
  Atom &atom = atoms[threadIdx.x];
  if (atom.frozen)
    return;
  atom.velocity += kick * forces[threadIdx.x];
  atom.position += drift * atom.velocity;
}

class Timer {
public:
  double milliseconds() const {
    return std::chrono::duration<double, std::milli>(Clock::now() - start)
        .count();
  }

private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start = Clock::now();
};

double kineticEnergy(const Atom *atoms) {
  double energy = 0;
  for (int i = 0; i < ATOMS; ++i)
    energy += 0.5 * norm2(atoms[i].velocity);
  return energy;
}

double f(const double *x) {
  const Timer timer;
  ForceField field = {{x[0], x[1]}, x[2]};
  const double target = x[3], dt = 0.05;
  Atom *atoms;
  Vec *forces;
  cudaMallocManaged(&atoms, ATOMS * sizeof(Atom));
  cudaMalloc(&forces, ATOMS * sizeof(Vec));

  // NOLINTNEXTLINE(bugprone-random-generator-seed): each call must repeat.
  std::mt19937 generator(42);
  std::normal_distribution<double> thermal(0, 0.3);
  for (int i = 0; i < ATOMS; ++i) {
    const int column = i % 4, row = i / 4;
    atoms[i] = Atom{i % SPECIES,
                    {column + 0.3 * x[4 + 2 * i], row + 0.3 * x[5 + 2 * i]},
                    {thermal(generator), thermal(generator)},
                    i == 0};
  }

  int count = ATOMS;
  void *arguments[] = {&forces, &atoms, &count, &field};
  const auto updateForces = [&] {
    cudaLaunchKernel((const void *)computeForces, dim3(1), dim3(ATOMS),
                     arguments, 0, nullptr);
  };
  updateForces();
  for (int step = 1; step <= STEPS; ++step) {
    integrate<<<1, ATOMS>>>(atoms, forces, dt / 2, dt);
    updateForces();
    integrate<<<1, ATOMS>>>(atoms, forces, dt / 2, 0);
    if (step % 2 == 0) {
      cudaDeviceSynchronize();
      const double scale = std::sqrt(0.5 + 0.5 * target / kineticEnergy(atoms));
      std::for_each(atoms, atoms + ATOMS, [scale](Atom &atom) {
        atom.velocity = scale * atom.velocity;
      });
    }
  }
  cudaDeviceSynchronize();

  double result = kineticEnergy(atoms);
  for (int i = 1; i < ATOMS; ++i)
    result += std::sqrt(norm2(atoms[i].position - atoms[i - 1].position));
  cudaFree(atoms);
  cudaFree(forces);

  std::ostringstream line;
  line << std::fixed << std::setprecision(3) << "observable " << result
       << " in " << timer.milliseconds() << " ms";
  std::cout << line.str() << '\n';
  return result;
}

int main() { return CHECK_HOST(f, 4 + 2 * ATOMS); }
