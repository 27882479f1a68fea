// Shallow water in the style of C: physical constants in a __constant__ struct,
// a __device__ variable, and a time step that follows the fastest wave.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// RUN: %run CUCLAD_MEMORY_BUDGET=2K %t | FileCheck %s
// CHECK: PASS

#include "check.h"

#include <cstring>

#define CHECK_CUDA(call)                               \
  {                                                    \
    const cudaError_t error = call;                    \
    if (error != cudaSuccess) {                        \
      printf("Error: %s:%d, %s\n", __FILE__, __LINE__, \
             cudaGetErrorString(error));               \
      exit(EXIT_FAILURE);                              \
    }                                                  \
  }

#define NX 32

typedef struct {
  int cells;
  double gravity, friction, dx;
} Physics;

typedef struct {
  double *h, *hu;
} State;

__constant__ Physics c_physics;
__device__ double d_maxSpeed;

__device__ double2 flux(double h, double hu) {
  return make_double2(hu, hu * hu / h + 0.5 * c_physics.gravity * h * h);
}

__global__ void max_speed(State s) {
  __shared__ double speed[NX];
  int i = threadIdx.x;
  speed[i] = fabs(s.hu[i] / s.h[i]) + sqrt(c_physics.gravity * s.h[i]);
  __syncthreads();
  for (int half = NX / 2; half > 0; half >>= 1) {
    if (i < half)
      speed[i] = fmax(speed[i], speed[i + half]);
    __syncthreads();
  }
  if (i == 0)
    d_maxSpeed = speed[0];
}

__global__ void lax_friedrichs(State next, State s, double dt) {
  int n = c_physics.cells, i = threadIdx.x;
  int l = (i + n - 1) % n, r = (i + 1) % n;
  double2 left = flux(s.h[l], s.hu[l]), right = flux(s.h[r], s.hu[r]);
  double ratio = dt / (2 * c_physics.dx);
  next.h[i] = 0.5 * (s.h[l] + s.h[r]) - ratio * (right.x - left.x);
  next.hu[i] = 0.5 * (s.hu[l] + s.hu[r]) - ratio * (right.y - left.y) -
               dt * c_physics.friction * s.hu[i];
}

static void state_create(State *s) {
  CHECK_CUDA(cudaMalloc((void **)&s->h, 2 * NX * sizeof(double)));
  CHECK_CUDA(cudaMemset(s->h, 0, 2 * NX * sizeof(double)));
  s->hu = s->h + NX;
}

static void state_destroy(State *s) {
  CHECK_CUDA(cudaFree(s->h));
  s->h = s->hu = NULL;
}

double f(const double *x) {
  Physics physics;
  memset(&physics, 0, sizeof(physics));
  physics.cells = NX;
  physics.gravity = 9.81 * x[0];
  physics.friction = 0.3 * x[1];
  physics.dx = 1.0;
  CHECK_CUDA(cudaMemcpyToSymbol(c_physics, &physics, sizeof(Physics)));

  double *depth = (double *)malloc(NX * sizeof(double));
  memcpy(depth, x + 2, NX * sizeof(double));
  for (int i = 0; i < NX / 4; i++)
    depth[i] += 1.0; /* the dam */

  State state[2];
  state_create(&state[0]);
  state_create(&state[1]);
  CHECK_CUDA(cudaMemcpy(state[0].h, depth, NX * sizeof(double),
                        cudaMemcpyHostToDevice));

  const double end = 0.8;
  double t = 0;
  int current = 0, last;
  do {
    double speed;
    max_speed<<<1, NX>>>(state[current]);
    CHECK_CUDA(cudaMemcpyFromSymbol(&speed, d_maxSpeed, sizeof(double)));
    double dt = 0.45 * physics.dx / speed;
    last = t + dt >= end;
    if (last)
      dt = end - t;
    lax_friedrichs<<<1, NX>>>(state[current ^ 1], state[current], dt);
    current ^= 1;
    t += dt;
  } while (!last);

  CHECK_CUDA(cudaMemcpy(depth, state[current].h, NX * sizeof(double),
                        cudaMemcpyDeviceToHost));
  double potential = 0;
  for (const double *h = depth; h != depth + NX; ++h)
    potential += 0.5 * physics.gravity * *h * *h;
  free(depth);
  for (int k = 0; k < 2; k++)
    state_destroy(state + k);
  return potential;
}

int main() { return CHECK_HOST(f, NX + 2); }
