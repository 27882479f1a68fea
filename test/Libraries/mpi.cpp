// Each MPI rule against finite differences of the sum of all ranks' results.

// REQUIRES: mpi
// RUN: %cuclad -O1 %s %mpi -o %t
// RUN: %mpirun 1 %t | FileCheck %s
// RUN: %mpirun 3 %t | FileCheck %s
// CHECK-NOT: FAIL
// CHECK: refused: {{.*}}mpi.cpp:{{[0-9]+}}: cannot differentiate the call of 'MPI_Allreduce': only 'MPI_SUM'
// CHECK: refused: {{.*}}'MPI_Bcast': only 'MPI_FLOAT', 'MPI_DOUBLE'
// CHECK: all passed

#include "clad/Differentiator/Differentiator.h"

#include <mpi.h>

#include <cmath>
#include <cstdio>
#include <vector>

constexpr int Part = 4, Size = 16;
int rank, ranks, next, previous;

enum Routine {
  Blocking,
  Nonblocking,
  Polled,
  Exchange,
  Column,
  Anyone,
  OneSided,
  Bcast,
  Reduce,
  Allreduce,
  Maximum,
  Allgather,
  Gather,
  Scatter,
  Floats,
  OwnComm,
  Product,
  Bytes
};
Routine routine;
bool inPlace;

void communicate(double *a, double *b) {
  MPI_Comm world = MPI_COMM_WORLD;
  const int root = ranks - 1;
  const bool atRoot = inPlace && rank == root;
  MPI_Request requests[4];
  switch (routine) {
  case Blocking:
    // Down a chain, so each message depends on the one before. It is shorter than its buffer.
    MPI_Recv(b, 2 * Part, MPI_DOUBLE, rank ? previous : MPI_PROC_NULL, 1, world, MPI_STATUS_IGNORE);
    b[0] *= b[1];
    MPI_Send(b, Part, MPI_DOUBLE, next ? next : MPI_PROC_NULL, 1, world);
    break;
  case Nonblocking:
    // Under one tag, and completed in another order than they began in.
    for (int k = 0; k < 2; ++k) {
      MPI_Irecv(b + k * Part, Part, MPI_DOUBLE, previous, 1, world, &requests[k]);
      MPI_Isend(a + k, Part, MPI_DOUBLE, next, 1, world, &requests[2 + k]);
    }
    MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
    b[Part] *= b[Part + 1];
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
    break;
  case Polled: {
    int isDone = 0, which = 0;
    MPI_Irecv(b, Part, MPI_DOUBLE, MPI_ANY_SOURCE, 2, world, &requests[0]);
    MPI_Irecv(b + Part, Part, MPI_DOUBLE, next, MPI_ANY_TAG, world, &requests[1]);
    MPI_Barrier(world);
    MPI_Ssend(a, Part, MPI_DOUBLE, next, 2, world);
    MPI_Ssend(a + 1, Part, MPI_DOUBLE, previous, 3, world);
    while (!isDone)
      MPI_Test(&requests[1], &isDone, MPI_STATUS_IGNORE);
    MPI_Waitany(2, requests, &which, MPI_STATUS_IGNORE);
    break;
  }
  case Exchange:
    MPI_Sendrecv(a, Part, MPI_DOUBLE, next, 0, b, Part, MPI_DOUBLE, previous, 0, world, MPI_STATUS_IGNORE);
    break;
  case Column: {
    MPI_Datatype column;
    MPI_Type_vector(Part, 1, 3, MPI_DOUBLE, &column);
    MPI_Type_commit(&column);
    MPI_Sendrecv(a, 1, column, next, 0, b, Part, MPI_DOUBLE, previous, 0, world, MPI_STATUS_IGNORE);
    MPI_Sendrecv(a, Part, MPI_DOUBLE, next, 0, b + Part, 1, column, previous, 0, world, MPI_STATUS_IGNORE);
    MPI_Type_free(&column);
    break;
  }
  case Anyone:
    // The first receiver's adjoint must not be taken for a later message.
    for (int k = 1; rank == 0 && k < ranks; ++k) {
      double got[2];
      MPI_Status status;
      MPI_Recv(got, 2, MPI_DOUBLE, MPI_ANY_SOURCE, MPI_ANY_TAG, world, &status);
      b[status.MPI_SOURCE] = got[0] * got[1];
      MPI_Send(a, 2, MPI_DOUBLE, status.MPI_SOURCE, 0, world);
    }
    if (rank) {
      MPI_Send(a, 2, MPI_DOUBLE, 0, rank, world);
      MPI_Recv(b, 2, MPI_DOUBLE, 0, 0, world, MPI_STATUS_IGNORE);
    }
    MPI_Barrier(world);
    break;
  case OneSided: {
    // A constant meets an active buffer, and active data a buffer that is never read.
    static const double constants[2] = {1, 2};
    double unused[2];
    int count = rank;
    MPI_Sendrecv(constants, 2, MPI_DOUBLE, next, 0, b, 2, MPI_DOUBLE, previous, 0, world, MPI_STATUS_IGNORE);
    MPI_Sendrecv(a, 2, MPI_DOUBLE, next, 0, unused, 2, MPI_DOUBLE, previous, 0, world, MPI_STATUS_IGNORE);
    MPI_Allreduce(MPI_IN_PLACE, &count, 1, MPI_INT, MPI_MAX, world);
    b[2] *= count + 1;
    break;
  }
  case Bcast:
    MPI_Bcast(b, Part, MPI_DOUBLE, root, world);
    break;
  case Reduce:
    MPI_Reduce(atRoot ? MPI_IN_PLACE : a, b, Part, MPI_DOUBLE, MPI_SUM, root, world);
    break;
  case Allreduce:
  case Maximum:
  case Product:
    MPI_Allreduce(inPlace ? MPI_IN_PLACE : a, b, Part, MPI_DOUBLE,
                  routine == Allreduce ? MPI_SUM : routine == Maximum ? MPI_MAX
                                                                      : MPI_PROD,
                  world);
    break;
  case Allgather:
    MPI_Allgather(inPlace ? MPI_IN_PLACE : a, Part, MPI_DOUBLE, b, Part, MPI_DOUBLE, world);
    break;
  case Gather:
    MPI_Gather(atRoot ? MPI_IN_PLACE : a, Part, MPI_DOUBLE, b, Part, MPI_DOUBLE, root, world);
    break;
  case Scatter:
    MPI_Scatter(a, Part, MPI_DOUBLE, atRoot ? MPI_IN_PLACE : b, Part, MPI_DOUBLE, root, world);
    break;
  case Floats: {
    float mine = float(a[0]), total = 0, got = 0;
    MPI_Allreduce(&mine, &total, 1, MPI_FLOAT, MPI_SUM, world);
    MPI_Sendrecv(&mine, 1, MPI_FLOAT, next, 0, &got, 1, MPI_FLOAT, previous, 0, world, MPI_STATUS_IGNORE);
    b[0] = total * got;
    break;
  }
  case OwnComm:
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &world);
    MPI_Allreduce(a, b, Part, MPI_DOUBLE, MPI_SUM, world);
    MPI_Comm_free(&world);
    break;
  case Bytes:
    MPI_Bcast(b, sizeof(double), MPI_BYTE, root, world);
  }
}

double f(const double *x) {
  std::vector<double> a(x, x + Size), b(x + Size, x + 2 * Size);
  for (int step = 0; step < 2; ++step) {
    communicate(a.data(), b.data());
    for (int i = 0; i < Size; ++i)
      a[i] = std::sin(a[i] + b[i] * (0.2 + 0.1 * rank + 0.01 * i));
  }
  double sum = 0;
  for (const double value : a)
    sum += value * value;
  return sum;
}

double everywhere(double value) {
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  return value;
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  next = (rank + 1) % ranks;
  previous = (rank + ranks - 1) % ranks;
  std::vector<double> x(2 * Size), direction(2 * Size);
  for (int i = 0; i < 2 * Size; ++i) {
    x[i] = 1 + 0.5 * std::sin(1.7 * i + 2.3 * rank);
    direction[i] = std::cos(0.9 * i + 1.1 * rank);
  }

  auto gradient = clad::gradient(f);
  int failures = 0;
  for (int variant = 0; variant < 2 * Product; ++variant) {
    routine = Routine(variant / 2);
    inPlace = variant % 2;
    const double step = routine == Floats ? 1e-2 : 1e-4, tolerance = routine == Floats ? 1e-3 : 1e-8;
    auto at = [&](double t) {
      std::vector<double> moved = x;
      for (int i = 0; i < 2 * Size; ++i)
        moved[i] += t * step * direction[i];
      return everywhere(f(moved.data()));
    };
    std::vector<double> d_x(2 * Size);
    const double value = everywhere(gradient.execute(x.data(), d_x.data()));
    double slope = 0;
    for (int i = 0; i < 2 * Size; ++i)
      slope += d_x[i] * direction[i];
    slope = everywhere(slope);
    const double here = at(0), near = at(1) - at(-1), far = at(2) - at(-2), want = (8 * near - far) / (12 * step);
    if (!(std::fabs(slope - want) <= tolerance * (1 + std::fabs(want))) || !(std::fabs(value - here) < 1e-9)) {
      std::printf("FAIL variant %d: %.12g, not %.12g\n", variant, slope, want);
      ++failures;
    }
  }
  for (const Routine refused : {Product, Bytes})
    try {
      routine = refused;
      gradient.execute(x.data(), direction.data());
    } catch (const clad::Error &error) {
      if (rank == 0)
        std::printf("refused: %s\n", error.what());
    }
  if (rank == 0 && !failures)
    std::puts("all passed");
  MPI_Finalize();
  return failures;
}
