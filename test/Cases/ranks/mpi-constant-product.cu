// Calls that carry no derivative: a product of constants, and a flag that lies beside a real in a
// struct. Run on 2 ranks.

// REQUIRES: mpi
// RUN: %build %s %mpi -o %t
// RUN: %run %mpirun 2 %t | FileCheck %s
// CHECK: PASS

#include "ranks.h"

struct State {
  double sum;
  bool converged;
};

double f(const double *x, int rank) {
  double chance = 0.9 - 0.1 * rank, all = 1;
#ifndef NO_PRODUCT
  MPI_Allreduce(&chance, &all, 1, MPI_DOUBLE, MPI_PROD, MPI_COMM_WORLD);
#endif
  State state{0, false};
  for (int i = 0; i < 4; ++i)
    state.sum += all * x[i] * x[i];
  state.converged = state.sum < 100;
  MPI_Allreduce(MPI_IN_PLACE, &state.converged, 1, MPI_CXX_BOOL, MPI_LAND, MPI_COMM_WORLD);
  return state.converged ? state.sum : 0;
}

int main() {
  MPI_Init(nullptr, nullptr);
  return CHECK_RANKS(f);
}
