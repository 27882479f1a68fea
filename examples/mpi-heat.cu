// Heat flows over a plate that is split by rows among MPI ranks, which trade
// halos at each step. One gradient call on every rank gives the derivative of a
// global misfit with respect to the conductivity of each cell.
//
//   cuclad++ --cpu -O2 mpi-heat.cu $(mpicxx --showme:compile) $(mpicxx
//   --showme:link) mpirun -n 4 ./a.out

#include "clad/Differentiator/Differentiator.h"

#include <mpi.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <vector>

constexpr int Width = 24, Height = 22, Steps = 30;

/// The rows that one rank owns.
struct Slab {
  MPI_Comm comm;
  int rank, ranks, first, rows;

  explicit Slab(MPI_Comm among) : comm(among) {
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &ranks);
    first = Height * rank / ranks;
    rows = Height * (rank + 1) / ranks - first;
  }
};

// A field has a halo row above and below. The plate's edges are held at zero.
__global__ void diffuse(double *next, const double *now,
                        const double *conductivity) {
  const int x = threadIdx.x, cell = blockIdx.x * Width + x, at = cell + Width;
  const double around = (x > 0 ? now[at - 1] : 0) +
                        (x < Width - 1 ? now[at + 1] : 0) + now[at - Width] +
                        now[at + Width];
  // Hot material conducts better.
  next[at] = now[at] + conductivity[cell] * (1 + 0.1 * tanh(now[at])) *
                           (around - 4 * now[at]);
}

__global__ void heatSpot(double *field, int first) {
  const double x = threadIdx.x - 0.4 * Width,
               y = first + int(blockIdx.x) - 0.55 * Height;
  field[(blockIdx.x + 1) * Width + threadIdx.x] =
      5 * exp(-(x * x + y * y) / 20);
}

__global__ void compare(double *misfit, const double *field) {
  const double difference = field[(blockIdx.x + 1) * Width + threadIdx.x] - 0.3;
  atomicAdd(misfit, difference * difference);
}

void exchangeHalos(double *field, const Slab &slab) {
  const int neighbours[] = {slab.rank > 0 ? slab.rank - 1 : MPI_PROC_NULL,
                            slab.rank < slab.ranks - 1 ? slab.rank + 1
                                                       : MPI_PROC_NULL};
  double edges[2][Width], halos[2][Width] = {};
  MPI_Request requests[4];
  for (int side = 0; side < 2; ++side) {
    cudaMemcpy(edges[side], field + (side ? slab.rows : 1) * Width,
               sizeof(edges[0]), cudaMemcpyDeviceToHost);
    MPI_Irecv(halos[side], Width, MPI_DOUBLE, neighbours[side], 0, slab.comm,
              &requests[side]);
    MPI_Isend(edges[side], Width, MPI_DOUBLE, neighbours[side], 0, slab.comm,
              &requests[2 + side]);
  }
  MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
  for (int side = 0; side < 2; ++side)
    cudaMemcpy(field + (side ? slab.rows + 1 : 0) * Width, halos[side],
               sizeof(halos[0]), cudaMemcpyHostToDevice);
}

/// The misfit of the whole plate on rank 0, and zero elsewhere: the gradient is
/// that of the sum of what the ranks return.
double misfit(const double *conductivity, const Slab &slab) {
  const size_t cells = size_t(slab.rows) * Width,
               bytes = (cells + 2 * size_t(Width)) * sizeof(double);
  double *now, *next, *material, *sum, own = 0, total = 0;
  cudaMalloc(&now, bytes);
  cudaMalloc(&next, bytes);
  cudaMalloc(&material, cells * sizeof(double));
  cudaMalloc(&sum, sizeof(double));
  cudaMemcpy(material, conductivity, cells * sizeof(double),
             cudaMemcpyHostToDevice);
  cudaMemset(sum, 0, sizeof(double));
  heatSpot<<<slab.rows, Width>>>(now, slab.first);
  for (int step = 0; step < Steps; ++step) {
    exchangeHalos(now, slab);
    diffuse<<<slab.rows, Width>>>(next, now, material);
    std::swap(now, next);
  }
  compare<<<slab.rows, Width>>>(sum, now);
  cudaMemcpy(&own, sum, sizeof(double), cudaMemcpyDeviceToHost);
  MPI_Reduce(&own, &total, 1, MPI_DOUBLE, MPI_SUM, 0, slab.comm);
  for (double *buffer : {now, next, material, sum})
    cudaFree(buffer);
  return total;
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  const Slab slab(MPI_COMM_WORLD), alone(MPI_COMM_SELF);
  if (slab.ranks > Height) {
    std::fprintf(stderr, "the plate has rows for at most %d ranks\n", Height);
    MPI_Abort(MPI_COMM_WORLD, 2);
  }
  std::vector<double> conductivity(size_t(Width) * Height),
      split(conductivity.size()), whole(split);
  for (size_t i = 0; i < conductivity.size(); ++i)
    conductivity[i] = 0.15 + 0.05 * std::sin(0.37 * double(i));

  auto gradient = clad::gradient(misfit, "conductivity");
  const size_t offset = size_t(slab.first) * Width;
  const double value = gradient.execute(conductivity.data() + offset, slab,
                                        split.data() + offset);
  MPI_Allreduce(MPI_IN_PLACE, split.data(), int(split.size()), MPI_DOUBLE,
                MPI_SUM, MPI_COMM_WORLD);

  // Rank 0 solves the whole plate by itself, and checks one cell by
  // differences.
  bool agrees = true;
  if (slab.rank == 0) {
    gradient.execute(conductivity.data(), alone, whole.data());
    double largest = 0, error = 0;
    for (size_t i = 0; i < whole.size(); ++i) {
      largest = std::max(largest, std::fabs(whole[i]));
      error += std::fabs(split[i] - whole[i]);
    }
    const size_t cell = Height / 2 * Width + Width / 2;
    conductivity[cell] += 1e-5;
    const double above = misfit(conductivity.data(), alone);
    conductivity[cell] -= 2e-5;
    const double slope = (above - misfit(conductivity.data(), alone)) / 2e-5;
    agrees = error < 1e-11 * largest &&
             std::fabs(slope - split[cell]) < 1e-6 * std::fabs(slope);
    std::printf("misfit %.9f on %d ranks\n", value, slab.ranks);
    std::printf("slope at the centre %.7f, by differences %.7f\n", split[cell],
                slope);
    std::printf(
        "the gradient %s the one-rank gradient: they differ by %.1e in all\n",
        agrees ? "equals" : "IS NOT", error);
  }
  MPI_Finalize();
  return !agrees;
}
