// Assertions for host and device code, and a buffer that frees itself.

#pragma once

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <utility>
#include <vector>

__host__ __device__ inline void expect(bool holds, const char *text, int line) {
  if (holds)
    return;
  printf("FAIL line %d: %s\n", line, text);
#ifdef __CUDA_ARCH__
  __trap();
#else
  std::exit(1);
#endif
}

#define EXPECT(...) expect((__VA_ARGS__), #__VA_ARGS__, __LINE__)
#define OK(...) EXPECT((__VA_ARGS__) == cudaSuccess)

// Expects a call to return `error`, and to leave it as the last error.
#define FAILS(error, ...) \
  EXPECT((__VA_ARGS__) == (error) && cudaGetLastError() == (error))

template <class T>
struct Buffer {
  T *data = nullptr;
  size_t size;

  explicit Buffer(size_t n) : size(n) {
    OK(cudaMalloc(&data, n * sizeof(T)));
    OK(cudaMemset(data, 0, n * sizeof(T)));
    OK(cudaDeviceSynchronize());
  }
  Buffer(const Buffer &) = delete;
  ~Buffer() { cudaFree(data); }
  operator T *() const { return data; }

  std::vector<T> read() const {
    std::vector<T> host(size);
    OK(cudaMemcpy(host.data(), data, size * sizeof(T), cudaMemcpyDeviceToHost));
    return host;
  }
};

inline int finish() {
  OK(cudaGetLastError());
  OK(cudaDeviceSynchronize());
  std::puts("PASS");
  return 0;
}

using Scenarios = std::vector<std::pair<const char *, void (*)()>>;

// Runs the scenario that the command line names. One program with many
// scenarios costs one compile.
inline int runScenario(int argc, char **argv, const Scenarios &scenarios) {
  for (auto [name, run] : scenarios)
    if (argc == 2 && std::strcmp(argv[1], name) == 0) {
      run();
      return finish();
    }
  std::puts("FAIL no such scenario");
  return 2;
}
