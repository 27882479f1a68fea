// A halo exchange through persistent requests that were set up before the call. It must be
// differentiated or refused. Run on 2 ranks.

// REQUIRES: mpi
// RUN: %build %s %mpi -o %t
// RUN: %run not %mpirun 2 %t 2>&1 | FileCheck %s
// CHECK: 'MPI_Startall': a persistent request has no rule

#include "ranks.h"

double outgoing[4], incoming[4];
MPI_Request requests[2];

double f(const double *x, int rank) {
  for (int i = 0; i < 4; ++i)
    outgoing[i] = x[i] * x[i];
  MPI_Startall(2, requests);
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  double sum = 0;
  for (int i = 0; i < 4; ++i)
    sum += std::sin(x[i]) * incoming[i] * (1 + rank);
  return sum;
}

int main() {
  int rank;
  MPI_Init(nullptr, nullptr);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Recv_init(incoming, 4, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD, &requests[0]);
  MPI_Send_init(outgoing, 4, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD, &requests[1]);
  return CHECK_RANKS(f);
}
