// A snapshot holds the elements that a kernel can read, and no others. Each
// kernel here reads from the middle of a buffer, which is then overwritten.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s --implicit-check-not=FAIL

#include "check.h"

constexpr int Size = 4096, Middle = 2048, Outputs = 64;

__device__ __noinline__ int cell(int row, int column, int width) { return row * width + column; }

enum Shape { Guarded,
             GridStride,
             Periodic,
             Clamped,
             NotAtEdges,
             Ahead,
             Rows,
             Stepping,
             Backwards,
             Signed,
             ThroughCall,
             Wrapping,
             Gather };

template <Shape S>
__global__ void read(double *out, const double *in, int n, int width) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  double sum = 0;
  if constexpr (S == GridStride) {
    for (size_t j = i; j < size_t(n) * 3; j += gridDim.x * blockDim.x)
      sum += sin(in[j]);
  } else if constexpr (S == NotAtEdges) {
    if (i >= n || i == 0 || i == n - 1)
      return;
    sum = in[i - 1] * in[i + 1];
  } else if constexpr (S == Ahead) {
    if (i + 2 < n)
      sum = in[i] * in[i + 2];
  } else if (i < n) {
    if constexpr (S == Guarded)
      sum = sin(in[i]);
    if constexpr (S == Periodic)
      sum = in[(i + 1) % n] * in[(i + n - 1) % n];
    if constexpr (S == Clamped)
      sum = in[i > 0 ? i - 1 : 0] * in[min(i + 1, n - 1)];
    if constexpr (S == Rows)
      for (int k = 0; k < width; ++k)
        sum += sin(in[i * width + k]);
    if constexpr (S == Stepping) {
      const double *column = in + i;
      for (int k = 0; k < width; ++k, column += n)
        sum += sin(*column);
    }
    if constexpr (S == Backwards)
      for (int k = width; k > 0; --k)
        sum += sin(in[i - k * n]);
    // The step is negative, though its type is unsigned.
    if constexpr (S == Signed)
      for (int j = i, k = 0; k < 3; ++k, j += -width * blockDim.x)
        sum += sin(in[j]);
    if constexpr (S == ThroughCall)
      sum = sin(in[cell(i / 8, i & 7, 2 * width)]);
    if constexpr (S == Wrapping)
      sum = sin(in[size_t(i) - 1]);
    if constexpr (S == Gather)
      sum = sin(in[int(40 * cos(double(i)))]);
  }
  out[i] = sum;
}

template <Shape S>
double f(const double *x) {
  double *in, *out, y[Outputs], total = 0;
  cudaMalloc(&in, Size * sizeof(double));
  cudaMalloc(&out, sizeof(y));
  cudaMemcpy(in, x, Size * sizeof(double), cudaMemcpyHostToDevice);
  cudaMemset(out, 0, sizeof(y));
  read<S><<<2, 32>>>(out, in + Middle, 48, 5);
  cudaMemset(in, 0, Size * sizeof(double));
  cudaMemcpy(y, out, sizeof(y), cudaMemcpyDeviceToHost);
  cudaFree(in);
  cudaFree(out);
  for (double each : y)
    total += each;
  return total;
}

template <Shape S>
void report(const char *name) {
  const auto gradient = clad::gradient(f<S>);
  const check::Values x = check::uniform(Size, 0.5, 1.5, 1);
  check::Values dx(Size);
  gradient.execute(x.data(), dx.data());
  auto isRead = [](double slope) { return slope != 0; };
  const long first = std::find_if(dx.begin(), dx.end(), isRead) - dx.begin();
  const long last = dx.rend() - std::find_if(dx.rbegin(), dx.rend(), isRead);
  std::printf("%s: reads %ld, keeps %zu\n", name, last - first, clad::last_call_memory().peakSnapshotBytes / sizeof(double));
  check::compare<double>([](const check::Values &at) { return f<S>(at.data()); }, x, &dx);
}

int main() {
  // CHECK: guarded: reads 48, keeps 48
  report<Guarded>("guarded");
  // CHECK: grid stride: reads 144, keeps 144
  report<GridStride>("grid stride");
  // CHECK: periodic: reads 48, keeps 48
  report<Periodic>("periodic");
  // CHECK: clamped: reads 48, keeps 48
  report<Clamped>("clamped");
  // CHECK: not at edges: reads 48, keeps 48
  report<NotAtEdges>("not at edges");
  // CHECK: ahead: reads 48, keeps 48
  report<Ahead>("ahead");
  // CHECK: rows: reads 240, keeps 240
  report<Rows>("rows");
  // CHECK: stepping: reads 240, keeps 240
  report<Stepping>("stepping");
  // CHECK: backwards: reads 240, keeps 240
  report<Backwards>("backwards");
  // CHECK: through a call: reads 58, keeps 58
  report<ThroughCall>("through a call");
  // These have no bounds that can be found.
  // CHECK: signed: reads 368, keeps 4096
  report<Signed>("signed");
  // CHECK: wrapping: reads 48, keeps 4096
  report<Wrapping>("wrapping");
  // CHECK: gather: reads 80, keeps 4096
  report<Gather>("gather");
}
