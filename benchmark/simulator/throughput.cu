// How many device threads the simulator runs in a second, on one core.

#include <chrono>
#include <cstdio>
#include <cstdlib>

constexpr int BlockSize = 256;

__global__ void axpy(float *Y, const float *X) {
  const unsigned I = (blockIdx.x * blockDim.x) + threadIdx.x;
  Y[I] += 2 * X[I];
}

// Nine barriers for each thread.
__global__ void blockSum(float *Y, const float *X) {
  __shared__ float Sums[BlockSize];
  Sums[threadIdx.x] = X[(blockIdx.x * blockDim.x) + threadIdx.x];
  __syncthreads();
  for (unsigned Step = BlockSize / 2; Step > 0; Step /= 2) {
    if (threadIdx.x < Step)
      Sums[threadIdx.x] += Sums[threadIdx.x + Step];
    __syncthreads();
  }
  if (threadIdx.x == 0)
    Y[blockIdx.x] += Sums[0];
}

// Five shuffles for each thread.
__global__ void warpSum(float *Y, const float *X) {
  const unsigned I = (blockIdx.x * blockDim.x) + threadIdx.x;
  float Sum = X[I];
  for (int Step = 16; Step > 0; Step /= 2)
    Sum += __shfl_xor_sync(0xffffffff, Sum, Step);
  Y[I] += Sum;
}

/// Returns the seconds that a launch takes.
static double timeLaunch(void (*Kernel)(float *, const float *), int Blocks,
                         float *Y, const float *X) {
  const auto Start = std::chrono::steady_clock::now();
  Kernel<<<Blocks, BlockSize>>>(Y, X);
  cudaDeviceSynchronize();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - Start)
      .count();
}

/// With X all ones, each launch must add \p Gain to Y[0].
static void measure(const char *Name, void (*Kernel)(float *, const float *),
                    float Gain) {
  constexpr int Blocks = 4096;
  constexpr int Threads = Blocks * BlockSize;
  constexpr int Repeats = 5;
  float *X = nullptr;
  float *Y = nullptr;
  cudaMallocManaged(&X, Threads * sizeof(float));
  cudaMallocManaged(&Y, Threads * sizeof(float));
  for (int I = 0; I < Threads; ++I) {
    X[I] = 1;
    Y[I] = 0;
  }

  const double First = timeLaunch(Kernel, 1, Y, X);
  double Best = 1e9;
  for (int I = 0; I < Repeats; ++I)
    Best = fmin(Best, timeLaunch(Kernel, Blocks, Y, X));
  if (cudaGetLastError() != cudaSuccess || Y[0] != (1 + Repeats) * Gain) {
    std::printf("FAIL %s\n", Name);
    std::exit(1);
  }
  std::printf("%-10s %7.1f million threads/s   first launch %5.1f ms\n", Name,
              Threads / Best / 1e6, First * 1e3);
  cudaFree(X);
  cudaFree(Y);
}

int main() {
  measure("axpy", axpy, 2);
  measure("blockSum", blockSum, BlockSize);
  measure("warpSum", warpSum, 32);
}
