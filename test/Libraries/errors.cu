// A library's function that has no rule is an error that names it.

// REQUIRES: cublas, mpi
// RUN: %verify -Xclang -verify-ignore-unexpected=note -w %mpi %s

#include "clad/Differentiator/Differentiator.h"

#include <cublas_v2.h>
#include <mpi.h>
#include <thrust/execution_policy.h>
#include <thrust/sort.h>

void f(double *x, double *y, int n, cublasHandle_t handle) {
  // expected-error@+1 {{cannot differentiate the call of 'cublasDswap_v2'}}
  cublasDswap(handle, n, x, 1, y, 1);
  // expected-error@+1 {{cannot differentiate the call of 'MPI_Neighbor_alltoall'}}
  MPI_Neighbor_alltoall(x, 1, MPI_DOUBLE, y, 1, MPI_DOUBLE, MPI_COMM_WORLD);
  // expected-error@+1 {{cannot differentiate the call of 'sort'}}
  thrust::sort(thrust::device, x, x + n);
}

// Only other ranks use what this one sends. Constants may go.
double send(double x, MPI_Request *requests) {
  const double square = x * x, constant = 2;
  MPI_Ireduce(&constant, nullptr, 1, MPI_DOUBLE, MPI_SUM, 1, MPI_COMM_WORLD, requests);
  // expected-error@+1 {{cannot differentiate the call of 'MPI_Ireduce'}}
  MPI_Ireduce(&square, nullptr, 1, MPI_DOUBLE, MPI_SUM, 1, MPI_COMM_WORLD, requests + 1);
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  return x;
}

void request() {
  clad::gradient(f, "x, y");
  clad::gradient(send, "x");
}
