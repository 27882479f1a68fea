// Recovers three physical constants of a metal rod from one thermal image.
//
// The rod starts with a hot spot. Heat spreads along it, leaks into the air and
// flows in from a heater:
//
//   du/dt = diffusivity * u'' - cooling * u + power * heater(x)
//
// loss() is ordinary CUDA, and clad::gradient differentiates all of it: the
// allocations, the copies and the loop of launches.

#include "clad/Differentiator/Differentiator.h"

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>

constexpr int CELLS = 64, STEPS = 30, BLOCK = 32, GRID = CELLS / BLOCK;
constexpr int PARAMS = 3;

__device__ double bump(int i, double centre, double width) {
  double distance = (i - centre) / width;
  return exp(-distance * distance);
}

__global__ void start(double *u) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  u[i] = 8 * bump(i, 16, 2);
}

// One explicit time step. No heat passes through the ends.
__global__ void advance(double *next, const double *u, const double *params) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  double diffusivity = params[0], cooling = params[1], power = params[2];
  double left = i > 0 ? u[i - 1] : u[i];
  double right = i < CELLS - 1 ? u[i + 1] : u[i];
  double rate = diffusivity * 4 * (left - 2 * u[i] + right) - cooling * u[i] +
                power * bump(i, 46, 4);
  next[i] = u[i] + rate / STEPS;
}

__global__ void square_error(double *errors, const double *u,
                             const double *measured) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  double difference = u[i] - measured[i];
  errors[i] = difference * difference;
}

// Leaves the temperatures after one unit of time in the device array u.
void simulate(double *u, const double *params) {
  double *constants, *scratch;
  cudaMalloc(&constants, PARAMS * sizeof(double));
  cudaMalloc(&scratch, CELLS * sizeof(double));
  cudaMemcpy(constants, params, PARAMS * sizeof(double),
             cudaMemcpyHostToDevice);
  start<<<GRID, BLOCK>>>(u);
  for (int step = 0; step < STEPS; step += 2) {
    advance<<<GRID, BLOCK>>>(scratch, u, constants);
    advance<<<GRID, BLOCK>>>(u, scratch, constants);
  }
  cudaFree(constants);
  cudaFree(scratch);
}

// The mean squared error of the model. params is on the host, and measured on
// the device.
double loss(const double *params, const double *measured) {
  double *u, *errors;
  cudaMalloc(&u, CELLS * sizeof(double));
  cudaMalloc(&errors, CELLS * sizeof(double));
  simulate(u, params);
  square_error<<<GRID, BLOCK>>>(errors, u, measured);

  double squares[CELLS];
  cudaMemcpy(squares, errors, sizeof(squares), cudaMemcpyDeviceToHost);
  cudaFree(u);
  cudaFree(errors);

  double sum = 0;
  for (int i = 0; i < CELLS; ++i)
    sum += squares[i];
  return sum / CELLS;
}

void require(cudaError_t error) {
  if (error == cudaSuccess)
    return;
  std::fprintf(stderr, "CUDA error: %s\n", cudaGetErrorString(error));
  std::exit(1);
}

int main() {
  const char *names[PARAMS] = {"diffusivity", "cooling", "power"};
  const double truth[PARAMS] = {1.2, 0.5, 2.0};
  double *measured;
  require(cudaMalloc(&measured, CELLS * sizeof(double)));
  simulate(measured, truth);
  require(cudaGetLastError());

  auto gradient = clad::gradient(loss, "params");

  // Gradient descent with momentum, from a poor guess.
  const double rate = 1.0, momentum = 0.7;
  double params[PARAMS] = {0.5, 1.0, 0.5}, velocity[PARAMS] = {};
  for (int iteration = 0; iteration <= 80; ++iteration) {
    double d_params[PARAMS] = {}; // The gradient is added to this.
    double value = gradient.execute(params, measured, d_params);
    if (iteration % 10 == 0)
      std::printf("iteration %2d  loss %.3e\n", iteration, value);
    for (int k = 0; k < PARAMS; ++k) {
      velocity[k] = momentum * velocity[k] - rate * d_params[k];
      params[k] += velocity[k];
    }
  }
  require(cudaGetLastError());
  require(cudaFree(measured));

  bool converged = true;
  std::printf("\n%-12s %9s %9s\n", "", "recovered", "true");
  for (int k = 0; k < PARAMS; ++k) {
    std::printf("%-12s %9.4f %9.4f\n", names[k], params[k], truth[k]);
    converged &= std::fabs(params[k] - truth[k]) < 1e-3;
  }
  std::puts(converged ? "\nThe fit converged." : "\nThe fit did not converge.");

  const auto path = std::filesystem::absolute("fit-rod-gradient.cu");
  if (std::ofstream(path) << gradient.getCode() << std::flush)
    std::printf("The generated code is in %s\n", path.c_str());
  else
    std::fprintf(stderr, "Cannot write %s\n", path.c_str());
  return converged ? 0 : 1;
}
