// Constants go out with MPI_Issend, which has no rule, and then differentiated data with MPI_Send under
// the same tag. The second message must get its own adjoint. Run on 2 ranks.

// REQUIRES: mpi
// RUN: %build %s %mpi -o %t
// RUN: %run %mpirun 2 %t | FileCheck %s
// CHECK: PASS

#include "ranks.h"

double f(const double *x, int rank) {
  if (rank == 0) {
    const double weights[4] = {1, 2, 3, 4};
    MPI_Request request;
    MPI_Issend(weights, 4, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD, &request);
    MPI_Send(x, 4, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    return 0;
  }
  double w[4], v[4], sum = 0;
  MPI_Recv(w, 4, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Recv(v, 4, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  for (int i = 0; i < 4; ++i)
    sum += w[i] * std::sin(v[i]) * x[i];
  return sum;
}

int main() {
  MPI_Init(nullptr, nullptr);
  return CHECK_RANKS(f);
}
