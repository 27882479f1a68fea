// Random programs on slices of one allocation, which overlap in every way. The
// gradient is right, and memory is left as the original leaves it, whether
// snapshots stay on the device, are recomputed, or go to the host and a file.

// RUN: %build %s -o %t
// RUN: %run CUCLAD_HOST_BUDGET=8K %t | FileCheck %s --implicit-check-not=FAIL
// CHECK: replayed 1, on the host 1, in a file 1

#include "check.h"

#include <random>

constexpr int Size = 256;
constexpr size_t Bytes = Size * sizeof(double);

__global__ void mix(double *out, const double *in, int n) {
  if (const int i = threadIdx.x; i < n)
    out[i] = 0.8 * out[i] + 0.4 * sin(out[i] * in[i]);
}

__global__ void smooth(double *out, const double *in, int n) {
  if (const int i = threadIdx.x; i > 0 && i < n - 1)
    out[i] = cos(in[i - 1] * in[i + 1]) + 0.5 * in[i];
}

// The compiler cannot tell which elements these read and write.
__global__ void gather(double *out, const double *in, int n) {
  if (const int i = threadIdx.x; i < n)
    out[i] = sin(in[int(0.5 * i)]);
}

__global__ void scatter(double *out, const double *in, int n) {
  if (const int i = threadIdx.x; i < n)
    out[int(n - 0.5 - i)] += 0.3 * in[i] * in[i];
}

struct Operation {
  int kind, to, from, count, stream;
};

double f(const double *x, double *arena, bool isManaged, const Operation *program, int length, const cudaStream_t *streams) {
  cudaMemcpy(arena, x, Bytes, cudaMemcpyDefault);
  cudaDeviceSynchronize();
  for (int i = 0; i < length; ++i) {
    const auto [kind, toOffset, fromOffset, n, which] = program[i];
    double *to = arena + toOffset, *from = arena + fromOffset;
    cudaStream_t stream = streams[which];
    if (kind < 4)
      mix<<<1, 128, 0, stream>>>(to, from, n);
    else if (kind < 6)
      mix<<<1, 128, 0, stream>>>(to, to, n);
    else if (kind < 10)
      smooth<<<1, 128, 0, stream>>>(to, from, n);
    else if (kind < 12)
      gather<<<1, 128, 0, stream>>>(to, from, n);
    else if (kind == 12)
      scatter<<<1, 128, 0, stream>>>(to, from, n);
    else if (kind == 13)
      cudaMemcpyAsync(to, from, n * sizeof(double), cudaMemcpyDefault, stream);
    else if (kind == 14)
      cudaMemcpyAsync(to, x + fromOffset, (n / 4 + 1) * sizeof(double), cudaMemcpyDefault, stream);
    else if (isManaged)
      for (int j = 0; j < n; j += 3)
        to[j] += 0.1;
    else
      cudaMemset2DAsync(to, 4 * sizeof(double), 0, sizeof(double), n / 4, stream);
    if (i + 1 == length || program[i + 1].stream != which || program[i + 1].kind == 15)
      cudaStreamSynchronize(stream);
  }
  double y[Size], sum = 0;
  cudaMemcpy(y, arena, Bytes, cudaMemcpyDefault);
  for (int i = 0; i < Size; ++i)
    sum += sin(y[i] + i);
  return sum;
}

std::vector<Operation> randomProgram(unsigned seed) {
  std::minstd_rand random(seed + 1);
  std::vector<Operation> program;
  for (int stream = 0; program.size() < 60;) {
    // Some programs keep to whole slices, so that their steps can be replayed for long.
    const int unit = seed % 3 ? 1 : 32, n = unit * int(1 + random() % (100 / unit));
    auto place = [&] { return unit * int(random() % ((Size - n) / unit + 1)); };
    const int to = place(), from = place();
    stream ^= random() % 8 == 0;
    if (std::abs(to - from) >= n)
      program.push_back({int(random() % (seed % 4 ? 16 : 10)), to, from, n, stream});
  }
  return program;
}

int main(int count, char **words) {
  const auto gradient = clad::gradient(f, "x, arena");
  const check::Values x = check::uniform(Size, 0.5, 1.5, 1), direction = check::uniform(Size, -1, 1, 2);
  cudaStream_t streams[2];
  for (cudaStream_t &stream : streams)
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  clad::MemoryUse most;
  for (unsigned seed = 0; seed < (count > 1 ? std::strtoul(words[1], nullptr, 10) : 8); ++seed) {
    const std::vector<Operation> program = randomProgram(seed);
    const bool isManaged = seed % 2;
    // In some programs the adjoint is in the same allocation.
    const bool isTogether = seed % 5 == 2;
    auto allocate = [&](size_t bytes) {
      double *made;
      isManaged ? cudaMallocManaged(&made, bytes) : cudaMalloc(&made, bytes);
      return made;
    };
    double *arena = allocate(isTogether ? 2 * Bytes : Bytes), *d_arena = isTogether ? arena + Size : allocate(Bytes);
    auto contents = [&] {
      check::Values values(Size);
      check::requireNoCudaError();
      cudaMemcpy(values.data(), arena, Bytes, cudaMemcpyDefault);
      return values;
    };
    auto loss = [&](const check::Values &at) { return f(at.data(), arena, isManaged, program.data(), int(program.size()), streams); };
    const double slope = check::slope(loss, x, direction, 1e-5);
    loss(x);
    const check::Values left = contents();
    for (size_t budget : {size_t(0), 8 * Bytes, 2 * Bytes, Bytes / 4}) {
      check::Values dx(Size);
      cudaMemset(d_arena, 0, Bytes);
      cudaDeviceSynchronize();
      clad::set_memory_budget(budget);
      gradient.execute(x.data(), arena, isManaged, program.data(), int(program.size()), streams, dx.data(), d_arena);
      const clad::MemoryUse use = clad::last_call_memory();
      if (!(std::fabs(check::dot(dx, direction) - slope) < 1e-6 * (1 + std::fabs(slope))) || contents() != left ||
          (budget && use.peakSnapshotBytes > budget))
        std::printf("FAIL seed %u, budget %zu\n", seed, budget);
      most.replayedOperations |= use.replayedOperations;
      most.peakHostBytes |= use.peakHostBytes;
      most.peakFileBytes |= use.peakFileBytes;
    }
    cudaFree(arena);
    if (!isTogether)
      cudaFree(d_arena);
  }
  for (cudaStream_t stream : streams)
    cudaStreamDestroy(stream);
  std::printf("replayed %d, on the host %d, in a file %d\n", most.replayedOperations > 0, most.peakHostBytes > 0, most.peakFileBytes > 0);
}
