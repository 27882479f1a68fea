// A solver has its own printf-style logger and fatal-error function. Neither is given a real number.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"
#include <cstdarg>

struct Clock {
  double seconds;
};
struct Options {
  int n;
  Clock *clock;
};
struct Mesh {
  double *u;
};

void note(Options &options, const char *format, ...) {
  va_list rest;
  va_start(rest, format);
  if (options.n > 0)
    std::vprintf(format, rest);
  va_end(rest);
}
void quit(const char *format, ...) {
  va_list rest;
  va_start(rest, format);
  std::vprintf(format, rest);
  va_end(rest);
  exit(1);
}
void verify() {
  cudaDeviceSynchronize();
  if (cudaError_t e = cudaGetLastError(); e != cudaSuccess)
    quit("%s\n", cudaGetErrorName(e));
}

__global__ void square(double *u, int n) {
  if (int(threadIdx.x) < n)
    u[threadIdx.x] *= u[threadIdx.x];
}

void sweep(Mesh *mesh, Options &options, double *first) {
  square<<<1, 32>>>(mesh->u, options.n);
  cudaMemcpy(first, mesh->u, sizeof(double), cudaMemcpyDeviceToHost);
  verify();
}
void solve(Mesh *mesh, Options &options) {
  note(options, "step %d\n", 1);
  double first;
  sweep(mesh, options, &first);
}

int main() {
  const double x[] = {2, 3}, ones[] = {1, 1};
  check::DeviceArray<double> u(x, 2), dU(ones, 2);
  Mesh mesh{u.data}, dMesh{dU.data};
  Options options{2, nullptr};
#ifdef PRIMAL_ONLY
  solve(&mesh, options);
#else
  clad::gradient(solve, "mesh").execute(&mesh, options, &dMesh);
  if (dU.read() != check::Values{4, 6})
    check::fail("wrong gradient");
#endif
  if (u.read() != check::Values{4, 9})
    check::fail("wrong result");
  std::puts("PASS");
}
