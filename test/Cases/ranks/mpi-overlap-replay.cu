// A time loop updates the interior of a managed field while its halo cell is still on its way, under a
// memory budget that makes the reverse sweep recompute. Run on 2 ranks.

// REQUIRES: mpi
// RUN: %build %s %mpi -o %t
// RUN: %run %mpirun 2 %t | FileCheck %s
// CHECK: PASS

#include "ranks.h"

constexpr int N = 64;
__global__ void step(double *next, const double *u) {
  int i = threadIdx.x + 1; // cell 0 is the halo
  if (i < N)
    next[i] = u[i] + 0.3 * sin(u[i - 1] - u[i]) + 0.01 * u[0] * u[i];
}

double f(const double *x, int rank) {
  double *u, *next, sum = 0;
  cudaMallocManaged(&u, N * sizeof(double));
  cudaMallocManaged(&next, N * sizeof(double));
  for (int i = 0; i < N; ++i)
    u[i] = x[i % 4], next[i] = 0;
  for (int t = 0; t < 30; ++t) {
    MPI_Request request;
    MPI_Irecv(next, 1, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD, &request);
    step<<<1, N>>>(next, u);
    cudaDeviceSynchronize();
    MPI_Send(next + N - 1, 1, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    double *old = u;
    u = next;
    next = old;
  }
  for (int i = 0; i < N; ++i)
    sum += u[i] * u[i];
  cudaFree(u);
  cudaFree(next);
  return sum;
}

int main() {
  MPI_Init(nullptr, nullptr);
#if !defined(PRIMAL_ONLY) && !defined(NO_BUDGET)
  clad::set_memory_budget(8 * N * sizeof(double));
#endif
  return CHECK_RANKS(f);
}
