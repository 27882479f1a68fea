// Each MPI rule against finite differences of the sum of all ranks' results.

// REQUIRES: mpi
// RUN: %cuclad -O1 %s %mpi -o %t
// RUN: %mpirun 1 %t | FileCheck %s
// RUN: %mpirun 3 %t | FileCheck %s
// CHECK-NOT: FAIL
// CHECK: refused: {{.*}}mpi.cpp:{{[0-9]+}}: cannot differentiate the call of 'MPI_Scan': only 'MPI_SUM'
// CHECK: refused: {{.*}}'MPI_Sendrecv': only 'MPI_FLOAT', 'MPI_DOUBLE'
// CHECK: refused: {{.*}}'MPI_Isend': the rank that received the message gave no adjoint
// CHECK: refused: {{.*}}'MPI_Start': a persistent request has no rule
// CHECK: all passed

#include "clad/Differentiator/Differentiator.h"

#include <mpi.h>

#include <cmath>
#include <cstddef>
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
  Uneven,
  AllToAll,
  Scans,
  Structs,
  Modes,
  Matched,
  Rivals,
  Unseen,
  Twins,
  Failing,
  Bridge,
  Refused,
  ScannedMaximum = Refused,
  Bytes,
  Swallowed,
  Persistent
};
Routine routine;
bool inPlace;

MPI_Comm twins[3], lenient, bridge;

// Constants that move where no rule sees them. They are too long to be buffered.
constexpr int Long = 1 << 14;
double constants[Long] = {3, 4};

CLAD_NONDIFFERENTIABLE void sendConstants(MPI_Request *request) {
  MPI_Send_init(constants, Long, MPI_DOUBLE, next, 1, MPI_COMM_WORLD, request);
  MPI_Start(request);
}

CLAD_NONDIFFERENTIABLE void dropMessage() {
  double unused[Part];
  MPI_Recv(unused, Part, MPI_DOUBLE, previous, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

struct Particle {
  char kind;
  float mass;
  int id;
  double speed;
};

void communicate(double *a, double *b) {
  MPI_Comm world = MPI_COMM_WORLD;
  const int root = ranks - 1;
  const bool atRoot = inPlace && rank == root;
  MPI_Request requests[4];
  const int counts[] = {2, 0, 3}, starts[] = {5, 9, 1};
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
  case Uneven:
    MPI_Gatherv(atRoot ? MPI_IN_PLACE : a, counts[rank], MPI_DOUBLE, b, counts, starts, MPI_DOUBLE, root, world);
    MPI_Scatterv(b, counts, starts, MPI_DOUBLE, atRoot ? MPI_IN_PLACE : a + 3, counts[rank], MPI_DOUBLE, root, world);
    MPI_Allgatherv(inPlace ? MPI_IN_PLACE : b, counts[rank], MPI_DOUBLE, a + 6, counts, starts, MPI_DOUBLE, world);
    MPI_Reduce_scatter(inPlace ? MPI_IN_PLACE : a, b + 8, counts, MPI_DOUBLE, MPI_SUM, world);
    break;
  case AllToAll: {
    const int own[] = {counts[rank], counts[rank], counts[rank]}, places[] = {0, 4, 8};
    MPI_Alltoall(inPlace ? MPI_IN_PLACE : a, 2, MPI_DOUBLE, b, 2, MPI_DOUBLE, world);
    MPI_Alltoallv(b, counts, starts, MPI_DOUBLE, a, own, places, MPI_DOUBLE, world);
    break;
  }
  case Scans:
    MPI_Scan(inPlace ? MPI_IN_PLACE : a, b, Part, MPI_DOUBLE, MPI_SUM, world);
    MPI_Exscan(b, b + Part, Part, MPI_DOUBLE, MPI_SUM, world);
    MPI_Reduce_scatter_block(b, a, 2, MPI_DOUBLE, MPI_SUM, world);
    break;
  case Structs: {
    const int lengths[] = {1, 1, 1, 1};
    const MPI_Aint places[] = {offsetof(Particle, kind), offsetof(Particle, speed), offsetof(Particle, id), offsetof(Particle, mass)};
    const MPI_Datatype types[] = {MPI_CHAR, MPI_DOUBLE, MPI_INT, MPI_FLOAT};
    MPI_Datatype particle;
    MPI_Type_create_struct(4, lengths, places, types, &particle);
    MPI_Type_commit(&particle);
    Particle own[] = {{'a', 2, rank, a[0]}, {'b', 3, 5, a[1]}};
    MPI_Sendrecv_replace(own, 2, particle, next, 0, previous, 0, world, MPI_STATUS_IGNORE);
    MPI_Type_free(&particle);
    // These bytes lie beside reals, and are not of one.
    MPI_Bcast(&own[0].kind, 1, MPI_BYTE, root, world);
    b[0] = own[0].speed * own[1].speed * own[1].mass + own[0].id;
    MPI_Allreduce(a, b + 2, 2, MPI_C_DOUBLE_COMPLEX, MPI_SUM, world);
    break;
  }
  case Modes: {
    int done = 0, indices[4];
    MPI_Irecv(b, Part, MPI_DOUBLE, previous, 1, world, &requests[0]);
    MPI_Irecv(b + Part, Part, MPI_DOUBLE, previous, 1, world, &requests[1]);
    MPI_Irecv(b + 2 * Part, Part, MPI_DOUBLE, previous, 1, world, &requests[2]);
    MPI_Barrier(world);
    MPI_Rsend(a, Part, MPI_DOUBLE, next, 1, world);
    MPI_Bsend(a + 1, Part, MPI_DOUBLE, next, 1, world);
    MPI_Issend(a + 2, Part, MPI_DOUBLE, next, 1, world, &requests[3]);
    MPI_Waitsome(4, requests, &done, indices, MPI_STATUSES_IGNORE);
    MPI_Testany(4, requests, indices, &done, MPI_STATUS_IGNORE);
    MPI_Testsome(4, requests, &done, indices, MPI_STATUSES_IGNORE);
    for (done = 0; !done;)
      MPI_Testall(4, requests, &done, MPI_STATUSES_IGNORE);
    break;
  }
  case Matched: {
    // Received in another order than they were matched in.
    MPI_Message messages[2];
    for (int k = 0; k < 2; ++k) {
      MPI_Isend(a + k, Part, MPI_DOUBLE, next, 1, world, &requests[k]);
      MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, world, &messages[k], MPI_STATUS_IGNORE);
    }
    MPI_Mrecv(b, Part, MPI_DOUBLE, &messages[1], MPI_STATUS_IGNORE);
    MPI_Imrecv(b + Part, Part, MPI_DOUBLE, &messages[0], &requests[2]);
    MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
    MPI_Barrier(world);
    break;
  }
  case Rivals:
    // An earlier receive for anything has the first message, and another is cancelled.
    MPI_Irecv(b + 2 * Part, Part, MPI_DOUBLE, previous, 1, world, &requests[1]);
    MPI_Cancel(&requests[1]);
    inPlace ? MPI_Request_free(&requests[1]) : MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
    MPI_Irecv(b, Part, MPI_DOUBLE, MPI_ANY_SOURCE, MPI_ANY_TAG, world, &requests[0]);
    MPI_Barrier(world);
    MPI_Send(a, Part, MPI_DOUBLE, next, 1, world);
    MPI_Sendrecv(a + 1, Part, MPI_DOUBLE, next, 1, b + Part, Part, MPI_DOUBLE, previous, 1, world, MPI_STATUS_IGNORE);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    break;
  case Unseen: {
    // All under one tag.
    std::vector<double> got(Long);
    sendConstants(&requests[0]);
    MPI_Isend(constants, Part, MPI_DOUBLE, next, 1, world, &requests[1]);
    MPI_Isend(a, Part, MPI_DOUBLE, next, 1, world, &requests[2]);
    MPI_Recv(got.data(), Long, MPI_DOUBLE, previous, 1, world, MPI_STATUS_IGNORE);
    dropMessage();
    MPI_Recv(b, Part, MPI_DOUBLE, previous, 1, world, MPI_STATUS_IGNORE);
    MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
    MPI_Request_free(&requests[0]);
    b[0] *= got[1];
    break;
  }
  case Twins:
    // Communicators with the same members, which the two ends use in opposite orders.
    for (int k = 0; k < 3; ++k)
      MPI_Isend(a + k, Part, MPI_DOUBLE, next, 1, twins[k], &requests[k]);
    for (int k = 3; k-- > 0;)
      MPI_Recv(b + k * Part, Part, MPI_DOUBLE, previous, 1, twins[k], MPI_STATUS_IGNORE);
    MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
    break;
  case Failing: {
    const int failures = (MPI_Send(a, -1, MPI_DOUBLE, next, 1, lenient) == MPI_ERR_COUNT) +
                         (MPI_Send(a, Part, MPI_DOUBLE, ranks, 1, lenient) == MPI_ERR_RANK) +
                         (MPI_Isend(a, Part, MPI_DATATYPE_NULL, next, 1, lenient, &requests[0]) == MPI_ERR_TYPE) +
                         (MPI_Recv(b, Part, MPI_DOUBLE, ranks, 1, lenient, MPI_STATUS_IGNORE) == MPI_ERR_RANK) +
                         (MPI_Irecv(b, -1, MPI_DOUBLE, previous, 1, lenient, &requests[0]) == MPI_ERR_COUNT) +
                         (MPI_Bcast(b, Part, MPI_DOUBLE, ranks, lenient) == MPI_ERR_ROOT) +
                         (MPI_Allreduce(a, b, Part, MPI_DOUBLE, MPI_OP_NULL, lenient) == MPI_ERR_OP);
    MPI_Sendrecv(a, Part, MPI_DOUBLE, next, 1, b + Part, Part, MPI_DOUBLE, previous, 1, lenient, MPI_STATUS_IGNORE);
    b[0] *= failures;
    break;
  }
  case Bridge:
    // The last rank faces the others.
    if (ranks > 1) {
      MPI_Reduce(a, b, Part, MPI_DOUBLE, MPI_SUM, rank == root ? MPI_ROOT : 0, bridge);
      MPI_Bcast(a + Part, Part, MPI_DOUBLE, rank == root ? 0 : rank ? MPI_PROC_NULL
                                                                    : MPI_ROOT,
                bridge);
      MPI_Allreduce(a, b + Part, Part, MPI_DOUBLE, MPI_SUM, bridge);
      if (rank == 0 || rank == root)
        MPI_Sendrecv_replace(b, 2, MPI_DOUBLE, 0, 1, 0, 1, bridge, MPI_STATUS_IGNORE);
    }
    break;
  case ScannedMaximum:
    MPI_Scan(a, b, Part, MPI_DOUBLE, MPI_MAX, world);
    break;
  case Bytes:
    MPI_Sendrecv(a, sizeof(double), MPI_BYTE, next, 0, b, sizeof(double), MPI_BYTE, previous, 0, world, MPI_STATUS_IGNORE);
    break;
  case Persistent: {
    // Not even of integers, as the reverse sweep would read the last that came.
    static int steps;
    MPI_Recv_init(&steps, 1, MPI_INT, previous, 1, world, &requests[0]);
    MPI_Start(&requests[0]);
    break;
  }
  case Swallowed:
    MPI_Isend(a, Part, MPI_DOUBLE, next, 1, world, &requests[0]);
    dropMessage();
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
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

double greatest(double x) {
  MPI_Allreduce(MPI_IN_PLACE, &x, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return x;
}

double withoutFirst(double x) {
  double factors[2] = {};
  if (rank == 2)
    MPI_Send(&x, 1, MPI_DOUBLE, 1, 1, MPI_COMM_WORLD);
  for (int k = 0; rank == 1 && k < 2; ++k)
    MPI_Recv(factors + k, 1, MPI_DOUBLE, 2 * k, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  return factors[0] * factors[1];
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

  std::vector<char> room(1 << 12);
  MPI_Buffer_attach(room.data(), int(room.size()));
  MPI_Comm_dup(MPI_COMM_WORLD, &twins[0]);
  MPI_Comm_split(MPI_COMM_WORLD, 0, rank, &twins[1]);
  MPI_Comm_split(MPI_COMM_WORLD, 0, rank, &twins[2]);
  MPI_Comm_dup(MPI_COMM_WORLD, &lenient);
  MPI_Comm_set_errhandler(lenient, MPI_ERRORS_RETURN);
  MPI_Comm_split(MPI_COMM_WORLD, next == 0, rank, &bridge);
  if (ranks > 1)
    MPI_Intercomm_create(bridge, 0, MPI_COMM_WORLD, next ? ranks - 1 : 0, 5, &bridge);

  auto gradient = clad::gradient(f);
  int failures = 0;
  for (int variant = 0; variant < 2 * Refused; ++variant) {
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
  for (const Routine refused : {ScannedMaximum, Bytes, Swallowed, Persistent})
    try {
      routine = refused;
      gradient.execute(x.data(), direction.data());
    } catch (const clad::Error &error) {
      if (rank == 0)
        std::printf("refused: %s\n", error.what());
    }

  // Ranks that tie for the greatest value share its adjoint.
  double share = 0;
  clad::gradient(greatest).execute(1, &share);
  // Rank 0 is never in this gradient, and its message was sent before the others are.
  double slope = 0;
  if (rank == 0 && ranks > 2)
    MPI_Bsend(constants, 1, MPI_DOUBLE, 1, 1, MPI_COMM_WORLD);
  if (rank > 0 && ranks > 2)
    clad::gradient(withoutFirst).execute(rank, &slope);
  if (std::fabs(share - 1) > 1e-12 || (rank == 2 && slope != constants[0])) {
    std::printf("FAIL share %g, slope %g\n", share, slope);
    ++failures;
  }
  if (rank == 0 && !failures)
    std::puts("all passed");
  MPI_Finalize();
  return failures;
}
