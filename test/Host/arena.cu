// A transformer of 12 layers, whose activations are slices of one allocation,
// and whose weights are slices of another. It overwrites nothing, so it takes
// no snapshot, and every launch gets the fast kernel.

// RUN: %build-sim %s -o %t
// RUN: env CUCLAD_SIM_TRACE=1 %t 2>%t.trace | FileCheck %s
// RUN: grep 'cudaLaunchKernel.*_pullback ' %t.trace | count 84
// RUN: not grep 'cudaLaunchKernel.*_general' %t.trace
// CHECK: snapshots: 0
// CHECK: peak: 1.0 times the activations and the adjoints
// CHECK: PASS

#include "check.h"

constexpr int Layers = 12, Tile = 4;

struct Sizes {
  int T, C;
  size_t weights() const { return size_t(Layers) * (C + 2 * C * C); }
  size_t activations() const { return size_t(T) * C + size_t(Layers) * (6 * T * C + T * T + T); }
};

__global__ void normalize(double *out, double *scale, const double *in, const double *gain, int rows, int C) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows)
    return;
  const double *x = in + row * C;
  double squares = 1e-3;
  for (int c = 0; c < C; ++c)
    squares += x[c] * x[c];
  const double s = rsqrt(squares / C);
  for (int c = 0; c < C; ++c)
    out[row * C + c] = s * x[c] * gain[c];
  scale[row] = s;
}

__global__ void matmul(double *out, const double *a, const double *b, int M, int N, int K) {
  __shared__ double left[Tile][Tile], right[Tile][Tile];
  const int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * Tile + y, column = blockIdx.x * Tile + x;
  double sum = 0;
  for (int k = 0; k < K; k += Tile) {
    left[y][x] = row < M && k + x < K ? a[row * K + k + x] : 0;
    right[y][x] = column < N && k + y < K ? b[(k + y) * N + column] : 0;
    __syncthreads();
    for (int i = 0; i < Tile; ++i)
      sum += left[y][i] * right[i][x];
    __syncthreads();
  }
  if (row < M && column < N)
    out[row * N + column] = sum / K;
}

__global__ void scores(double *att, const double *q, int T, int C) {
  const size_t i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= size_t(T) * T)
    return;
  const int t = i / T, earlier = i % T;
  double sum = 0;
  for (int c = 0; c < C && earlier <= t; ++c)
    sum += q[t * C + c] * q[earlier * C + c];
  att[i] = tanh(sum / C);
}

__global__ void activate(double2 *out, const double2 *in, int pairs) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < pairs; i += gridDim.x * blockDim.x) {
    const double2 v = in[i];
    out[i] = {v.x * tanh(v.x), v.y * tanh(v.y)};
  }
}

__global__ void add(double *out, const double *a, const double *b, int n) {
  if (const int i = blockIdx.x * blockDim.x + threadIdx.x; i < n)
    out[i] = a[i] + b[i];
}

double loss(const double *x, Sizes sizes) {
  const int T = sizes.T, C = sizes.C, n = T * C;
  double *weights, *arena;
  cudaMalloc(&weights, sizes.weights() * sizeof(double));
  cudaMalloc(&arena, sizes.activations() * sizeof(double));
  cudaMemcpy(weights, x, sizes.weights() * sizeof(double), cudaMemcpyHostToDevice);
  cudaMemcpy(arena, x, n * sizeof(double), cudaMemcpyHostToDevice);
  double *in = arena, *next = arena + n;
  auto carve = [&](int count) { return (next += count) - count; };
  const dim3 grid((C + Tile - 1) / Tile, (T + Tile - 1) / Tile), block(Tile, Tile);
  for (int layer = 0; layer < Layers; ++layer) {
    const double *gain = weights + layer * (C + 2 * C * C), *first = gain + C, *second = first + C * C;
    double *normal = carve(n), *scale = carve(T), *q = carve(n), *att = carve(T * T), *mixed = carve(n), *hidden = carve(n), *change = carve(n), *out = carve(n);
    normalize<<<1, 32>>>(normal, scale, in, gain, T, C);
    matmul<<<grid, block>>>(q, normal, first, T, C, C);
    scores<<<2, 32>>>(att, q, T, C);
    matmul<<<grid, block>>>(mixed, att, normal, T, C, T);
    activate<<<1, 8>>>((double2 *)hidden, (const double2 *)mixed, n / 2);
    matmul<<<grid, block>>>(change, hidden, second, T, C, C);
    add<<<2, 32>>>(out, in, change, n);
    in = out;
  }
  std::vector<double> y(n);
  cudaMemcpy(y.data(), in, n * sizeof(double), cudaMemcpyDeviceToHost);
  cudaFree(weights);
  cudaFree(arena);
  double sum = 0;
  for (double each : y)
    sum += sin(each);
  return sum;
}

int main() {
  const Sizes sizes = {6, 10};
  const check::Values x = check::uniform(sizes.weights(), -1.5, 1.5, 1), direction = check::uniform(x.size(), -1, 1, 2);
  check::Values dx(x.size());
  clad::gradient(loss, "x").execute(x.data(), sizes, dx.data());
  const clad::MemoryUse use = clad::last_call_memory();
  const size_t activations = sizes.activations() * sizeof(double), adjoints = activations + x.size() * sizeof(double);
  std::printf("snapshots: %zu\n", use.peakSnapshotBytes);
  std::printf("peak: %.1f times the activations and the adjoints\n", double(activations + use.peakBytes) / double(activations + adjoints));
  auto at = [&](const check::Values &point) { return loss(point.data(), sizes); };
  const double slope = check::slope(at, x, direction, 1e-5);
  std::puts(std::fabs(check::dot(dx, direction) - slope) < 1e-6 * std::fabs(slope) ? "PASS" : "FAIL");
}
