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
  // expected-error@+1 {{cannot differentiate the call of 'MPI_Alltoall'}}
  MPI_Alltoall(x, 1, MPI_DOUBLE, y, 1, MPI_DOUBLE, MPI_COMM_WORLD);
  // expected-error@+1 {{cannot differentiate the call of 'sort'}}
  thrust::sort(thrust::device, x, x + n);
}

void request() { clad::gradient(f, "x, y"); }
