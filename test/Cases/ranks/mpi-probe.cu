// A manager hands out work and collects results with MPI_Probe on any source and tag. A worker that has
// finished must not be heard from again. Run on 3 ranks.

// REQUIRES: mpi
// RUN: %build %s %mpi -o %t
// RUN: %run %mpirun 3 %t | FileCheck %s
// CHECK: PASS

#include "ranks.h"
#include <unistd.h>

double f(const double *x, int rank) {
  double v[16], sum = 0;
  if (rank > 0) {
    MPI_Recv(v, 4, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank == 2)
      usleep(20000);
    int done = rank;
    MPI_Send(&done, 1, MPI_INT, 0, 1, MPI_COMM_WORLD);
    for (int i = 0; i < 4; ++i)
      sum += std::sin(v[i]) * x[i];
    return sum;
  }
  for (int worker = 1; worker < 3; ++worker)
    MPI_Send(x, 4, MPI_DOUBLE, worker, 0, MPI_COMM_WORLD);
  for (int k = 0; k < 2; ++k) {
    MPI_Status status;
    int answer[32];
    MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
    MPI_Recv(answer, 32, MPI_INT, status.MPI_SOURCE, status.MPI_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    sum += x[status.MPI_SOURCE] * x[0];
  }
  return sum;
}

int main() {
  MPI_Init(nullptr, nullptr);
  return CHECK_RANKS(f);
}
