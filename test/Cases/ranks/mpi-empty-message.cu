// A worker takes reals under any tag until an empty message stops it. An empty message matches a
// receive of any type. Run on 2 ranks.

// REQUIRES: mpi
// RUN: %build %s %mpi -o %t
// RUN: %run %mpirun 2 %t | FileCheck %s
// CHECK: PASS

#include "ranks.h"

double f(const double *x, int rank) {
  double v[16], sum = 0;
  MPI_Status status;
  if (rank == 0) {
    MPI_Send(x, 4, MPI_DOUBLE, 1, 1, MPI_COMM_WORLD);
    MPI_Send(nullptr, 0, MPI_DOUBLE, 1, 2, MPI_COMM_WORLD);
    return 0;
  }
  for (;;) {
    MPI_Probe(0, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
    if (status.MPI_TAG == 2)
      break;
    MPI_Recv(v, 4, MPI_DOUBLE, 0, 1, MPI_COMM_WORLD, &status);
    for (int i = 0; i < 4; ++i)
      sum += std::sin(v[i]) * x[i];
  }
  MPI_Recv(nullptr, 0, MPI_INT, 0, 2, MPI_COMM_WORLD, &status);
  return sum;
}

int main() {
  MPI_Init(nullptr, nullptr);
  return CHECK_RANKS(f);
}
