// A time loop has the same gradient, and leaves the same memory, under any budget.
// REQUIRES: cuda
// RUN: %build --no-plugin %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "Inputs/mix.h"

#include <utility>

// A generator: it carries no derivative, but a replay must get it right.
__global__ void advance(double *noise) { noise[threadIdx.x] = fmod(noise[threadIdx.x] * 7.3 + 0.1, 0.1); }
__global__ void count(int *launches) { ++*launches; }

clad::KernelNeeds writing(unsigned long long buffers) {
  clad::KernelNeeds needs{};
  needs.writes = buffers;
  return needs;
}

struct Outcome {
  Values state, adjoint;
  clad::MemoryUse use;
};

enum class Extras { None,
                    Replayable,
                    All };

Outcome solve(int steps, size_t budget, Extras extras) {
  OnDevice<double> a(ramp(N, 0.3, 0.01)), b(N, 0.5), noise(ramp(N, 0, 0.001));
  OnDevice<double> d_a(N, 1), d_b(N, 1);
  OnDevice<int> launches(1, 0);
  double *u = a.data, *next = b.data, *d_u = d_a.data, *d_next = d_b.data, *r = noise.data, d_gain = 0;
  int *counter = launches.data;
  auto every = [&](int period, int step, Extras level) { return extras >= level && step % period == 0; };
  clad::set_memory_budget(budget);

  clad::Run run;
  for (int step = 0; step < steps; ++step) {
    forward(run, next, d_next, u, d_u, 1.3);
    std::swap(u, next);
    std::swap(d_u, d_next);
    if (every(2, step, Extras::Replayable)) {
      run.launch(writing(1), true, {1, N}, {r}, "user.cu:20", [=](const clad::LaunchConfig &config) { return config.launch(advance, r); });
      forward(run, u, d_u, r, nullptr, 0.1);
    }
    if (every(7, step, Extras::Replayable))
      run.cudaMemcpy(next, u, Bytes, Across);
    if (const double source = 0.01 * step; every(5, step, Extras::All))
      run.cudaMemcpy(u + 3, &source, sizeof(source), Up);
    if (every(31, step, Extras::All))
      run.launch(writing(3), false, {1, 1}, {counter, r}, "user.cu:30",
                 [=](const clad::LaunchConfig &config) { return config.launch(count, counter); });
    if (every(53, step, Extras::All))
      run.willWrite(u);
  }
  const Values left = a.read(), noiseLeft = noise.read();

  for (int step = steps - 1; step >= 0; --step) {
    if (every(5, step, Extras::All))
      cudaMemset_pullback(u + 3, 0, sizeof(double), d_u + 3);
    if (every(7, step, Extras::Replayable))
      cudaMemcpy_pullback(next, u, Bytes, Across, d_next, d_u);
    if (every(2, step, Extras::Replayable))
      reverse(run, 0.1);
    std::swap(u, next);
    std::swap(d_u, d_next);
    // The sum sees every step, however fast the adjoints decay.
    reverse(run, 1.3, &d_gain);
    EXPECT_OK(cudaMemset(d_u + step % N, 0x3f, sizeof(double)));
  }
  run.finish();
  EXPECT(a.read() == left && noise.read() == noiseLeft);
  EXPECT(launches.read()[0] == (extras == Extras::All ? (steps + 30) / 31 : 0));
  Values adjoint = d_a.read();
  adjoint.push_back(d_gain);
  return {left, adjoint, clad::last_call_memory()};
}

clad::MemoryUse check(int steps, size_t buffers, Extras extras) {
  const Outcome want = solve(steps, 0, extras), got = solve(steps, buffers * Bytes, extras);
  EXPECT(want.use.replayedOperations == 0 && got.state == want.state);
  for (int i = 0; i <= N; ++i)
    EXPECT(near(got.adjoint[i], want.adjoint[i]));
  std::printf("%d steps in %zu buffers: held %zu, replayed %zu\n", steps, buffers,
              got.use.peakSnapshotBytes / Bytes, got.use.replayedOperations);
  return got.use;
}

// A random program over two streams and four buffers: one is managed, and one
// shares its allocation with its adjoint. Returns all that it leaves in memory.
Values randomProgram(unsigned seed, size_t budget) {
  constexpr int length = 40;
  auto random = [&](unsigned n) { return (seed = seed * 1664525 + 1013904223) / 65536 % n; };
  const Values start = ramp(2 * N, 0.2, 0.01);
  OnDevice<double> a(start), b(start), c(start), d_a(start), d_b(start), d_m(start);
  double *managed = nullptr;
  EXPECT_OK(cudaMallocManaged(&managed, Bytes));
  std::memcpy(managed, start.data(), Bytes);
  double *p[] = {a.data, b.data, c.data, managed}, *d[] = {d_a.data, d_b.data, c.data + N, d_m.data};
  cudaStream_t streams[2];
  for (cudaStream_t &stream : streams)
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  clad::set_memory_budget(budget);

  struct Operation {
    unsigned kind, to, from;
    cudaStream_t stream;
  };
  std::vector<Operation> done;
  Values result(1);
  clad::Run run;
  cudaStream_t stream = streams[0];
  auto advance = [&] {
    if (random(4) == 0) {
      cudaStreamSynchronize(stream);
      stream = streams[stream == streams[0]];
    }
    const Operation op{random(16), random(4), random(4), stream};
    if (op.kind == 0)
      run.cudaMemsetAsync(p[op.to], 0, Bytes / 2, stream);
    else if (op.kind == 1)
      run.cudaMemcpyAsync(p[op.to], start.data(), Bytes / 8, Up, stream);
    else if (op.kind == 2)
      run.cudaMemcpyAsync(p[op.to], p[op.to ^ 1], Bytes, cudaMemcpyDefault, stream);
    else if (op.kind == 3)
      run.willWrite(p[op.to]);
    else
      forward(run, p[op.to], d[op.to], p[op.from], d[op.from], 1.1, stream);
    done.push_back(op);
  };
  auto retreat = [&] {
    const Operation op = done.back();
    done.pop_back();
    if (op.kind == 2)
      cudaMemcpyAsync_pullback(p[op.to], p[op.to ^ 1], Bytes, cudaMemcpyDefault, op.stream, d[op.to], d[op.to ^ 1]);
    if (op.kind > 3)
      reverse(run, 1.1, random(4) ? nullptr : &result[0]);
  };
  // The sweeps may alternate, as they do when a pullback redoes a forward call.
  for (int i = 0; i < length; ++i)
    advance();
  for (int i = 0; i < length / 2; ++i)
    retreat();
  for (int i = 0; i < length / 4; ++i)
    advance();
  while (!done.empty())
    retreat();
  run.finish();

  for (const auto *buffer : {&a, &b, &c, &d_a, &d_b, &d_m})
    for (double value : buffer->read())
      result.push_back(value);
  result.insert(result.end(), managed, managed + N);
  cudaFree(managed);
  for (cudaStream_t made : streams)
    cudaStreamDestroy(made);
  return result;
}

int main(int argc, char **argv) {
  size_t replayed = 0;
  for (int seed = 0; seed < (argc > 1 ? std::strtol(argv[1], nullptr, 10) : 12); ++seed) {
    const Values want = randomProgram(seed, 0), got = randomProgram(seed, (1 + seed % 6 * 7) * Bytes);
    replayed += clad::last_call_memory().replayedOperations;
    for (size_t i = 0; i < want.size(); ++i)
      EXPECT(near(got[i], want[i]));
  }
  EXPECT(replayed > 0);

  EXPECT(check(50, 60, Extras::None).replayedOperations == 0);
  // The proportions of 67 GB of states in a budget of 2 GB.
  const clad::MemoryUse use = check(2000, 60, Extras::None);
  EXPECT(use.peakSnapshotBytes <= 60 * Bytes && use.replayedOperations <= 2 * 2000);
  for (size_t buffers : {20, 40}) {
    EXPECT(check(150, buffers, Extras::None).peakSnapshotBytes <= buffers * Bytes);
    EXPECT(check(150, buffers, Extras::Replayable).peakSnapshotBytes <= buffers * Bytes);
    EXPECT(check(150, buffers, Extras::All).peakSnapshotBytes <= buffers * Bytes);
  }
  // Nearly everything goes to the host.
  EXPECT(check(30, 1, Extras::All).peakSnapshotBytes <= Bytes);
  return pass();
}
