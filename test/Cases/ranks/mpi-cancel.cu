// A receive is posted ahead for a message that never comes, and is cancelled at the end. Run on 2 ranks.

// REQUIRES: mpi
// RUN: %build %s %mpi -o %t
// RUN: %run %mpirun 2 %t | FileCheck %s
// CHECK: PASS

#include "ranks.h"

double f(const double *x, int rank) {
  double v[4], spare[4], sum = 0;
  MPI_Request ahead;
  MPI_Irecv(spare, 4, MPI_DOUBLE, 1 - rank, 9, MPI_COMM_WORLD, &ahead);
  MPI_Sendrecv(x, 4, MPI_DOUBLE, 1 - rank, 0, v, 4, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  for (int i = 0; i < 4; ++i)
    sum += std::sin(v[i]) * x[i];
  MPI_Cancel(&ahead);
  MPI_Wait(&ahead, MPI_STATUS_IGNORE);
  return sum;
}

int main() {
  MPI_Init(nullptr, nullptr);
  return CHECK_RANKS(f);
}
