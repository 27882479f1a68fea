// A user's file, which knows nothing of cuclad.

#include "solver.h"

__global__ void step(double *u, double rate) { u[threadIdx.x] += rate * sin(u[threadIdx.x]); }

namespace heat {

double solve(const double *x, Settings settings, double y) {
  double *u, last;
  cudaMalloc(&u, CELLS * sizeof(double));
  cudaMemcpy(u, x, CELLS * sizeof(double), cudaMemcpyHostToDevice);
  for (int i = 0; i < settings.steps; ++i)
    step<<<1, CELLS>>>(u, y);
  cudaMemcpy(&last, u + CELLS - 1, sizeof(double), cudaMemcpyDeviceToHost);
  cudaFree(u);
  return last * last;
}

} // namespace heat
