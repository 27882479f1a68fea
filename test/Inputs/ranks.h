// Compares each rank's gradient of `double f(const double* x, int rank)` with finite differences of the
// sum of all ranks' results. With -DPRIMAL_ONLY it compares two step sizes instead.
#pragma once
#ifndef PRIMAL_ONLY
#include "clad/Differentiator/Differentiator.h"
#endif
#include <cmath>
#include <cstdio>
#include <mpi.h>

template <class F, class G>
int checkRanks(F f, G gradient) {
  constexpr int n = 4;
  int rank, ranks;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  double x[n], got[n] = {}, worst = 0;
  for (int i = 0; i < n; ++i)
    x[i] = 0.5 + 0.2 * i + 0.13 * rank;
  auto slope = [&](int r, int i, double h) {
    double side[2], kept = x[i];
    for (int s = 0; s < 2; ++s) {
      if (r == rank)
        x[i] = kept + (s ? -h : h);
      side[s] = f(x, rank);
      MPI_Allreduce(MPI_IN_PLACE, &side[s], 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
    x[i] = kept;
    return (side[0] - side[1]) / (2 * h);
  };
  gradient(x, rank, got);
  MPI_Barrier(MPI_COMM_WORLD);
  for (int r = 0; r < ranks; ++r)
    for (int i = 0; i < n; ++i) {
      const double want = slope(r, i, 1e-5);
#ifdef PRIMAL_ONLY
      const double mine = slope(r, i, 2e-5);
#else
      const double mine = got[i];
#endif
      if (r != rank || std::fabs(mine - want) < 1e-6 * (1 + std::fabs(want)))
        continue;
      std::printf("rank %d, x[%d]: %g, but should be %g\n", r, i, mine, want);
      worst = 1;
    }
  std::fflush(stdout);
  MPI_Allreduce(MPI_IN_PLACE, &worst, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  MPI_Finalize();
  if (rank == 0)
    std::puts(worst ? "FAIL wrong gradient" : "PASS");
  return 0;
}

#ifdef PRIMAL_ONLY
#define CHECK_RANKS(f) checkRanks(f, [](double *, int, double *) {})
#else
#define CHECK_RANKS(f) checkRanks(f, [](double *x, int rank, double *d) { clad::gradient(f, "x").execute(x, rank, d); })
#endif
