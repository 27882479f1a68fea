// Operators with CUDA.

#include "clad/Differentiator/Operator.h"

#include <cuda_fp16.h>

template <class T, int Scale>
__global__ void wave(T *out, const T *a, const T *b, T phase, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n)
    out[i] = Scale * a[i] * sin(b[i] + phase);
}
CLAD_SECOND_ORDER_KERNEL_OPERATOR(wave, (wave<double, 2>), "out, a, b, phase");

// Three results: one is updated, one is added to, and one has no derivative.
__global__ void bin(double *state, double *sums, int *above, const long *bins,
                    bool squares) {
  extern __shared__ double tile[];
  int i = threadIdx.y * blockDim.x + threadIdx.x, n = blockDim.x * blockDim.y;
  tile[i] = state[i];
  __syncthreads();
  above[i] = tile[i] > 1;
  atomicAdd(&sums[bins[i]], squares ? tile[i] * tile[i] : tile[i]);
  state[i] = tile[i] * tile[(i + 1) % n];
}
CLAD_SECOND_ORDER_KERNEL_OPERATOR(bin, bin, "state, sums");

__global__ void cross(__half *out, const float2 *in) {
  out[threadIdx.x] = __float2half(in[threadIdx.x].x * in[threadIdx.x].y);
}
CLAD_KERNEL_OPERATOR(cross, cross, "out, in");

__global__ void advance(double *next, const double *u, double rate, int n) {
  int i = threadIdx.x;
  next[i] = u[i] + rate * sin(u[(i + 1) % n] - u[i]);
}

// rates is in host memory.
cudaError_t solve(double *u, double *scratch, const double *rates, int n,
                  int steps, cudaStream_t stream) {
  for (int step = 0; step < steps; ++step) {
    advance<<<1, n, 0, stream>>>(scratch, u, rates[0], n);
    advance<<<1, n, 0, stream>>>(u, scratch, rates[1], n);
  }
  return cudaGetLastError();
}
CLAD_SECOND_ORDER_HOST_OPERATOR(solve, solve, "u, rates", "u, scratch");

void step(double *next, const double *u, int n, cudaStream_t stream) {
  advance<<<1, n, 0, stream>>>(next, u, 0.5, n);
}
CLAD_HOST_OPERATOR(step, step, "next, u", "next, u");

// This one knows nothing of streams.
double first(const double *u, double rate, int n) {
  double *next = nullptr, value = 0;
  cudaMalloc(&next, n * sizeof(double));
  advance<<<1, n>>>(next, u, rate, n);
  cudaMemcpy(&value, next, sizeof(double), cudaMemcpyDeviceToHost);
  cudaFree(next);
  return value * value;
}
CLAD_SECOND_ORDER_HOST_OPERATOR(first, first, "u, rate", "u");
