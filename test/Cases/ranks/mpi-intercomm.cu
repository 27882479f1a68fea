// A broadcast over an intercommunicator, whose root passes MPI_ROOT. It must be differentiated or
// refused. Run on 3 ranks.

// REQUIRES: mpi
// RUN: %build %s %mpi -o %t
// RUN: %run %mpirun 3 %t | FileCheck %s
// CHECK: PASS

#include "ranks.h"

MPI_Comm bridge;

double f(const double *x, int rank) {
  double v[4] = {}, sum = 0;
  if (rank == 0)
    for (int i = 0; i < 4; ++i)
      v[i] = x[i] * x[i];
  MPI_Bcast(v, 4, MPI_DOUBLE, rank == 0 ? MPI_ROOT : 0, bridge);
  if (rank > 0)
    for (int i = 0; i < 4; ++i)
      sum += std::sin(v[i]) * x[i];
  return sum;
}

int main() {
  int rank;
  MPI_Comm side;
  MPI_Init(nullptr, nullptr);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_split(MPI_COMM_WORLD, rank > 0, rank, &side);
  MPI_Intercomm_create(side, 0, MPI_COMM_WORLD, rank > 0 ? 0 : 1, 5, &bridge);
  return CHECK_RANKS(f);
}
