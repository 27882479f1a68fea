// Assertions for programs that call the run time as generated code would.
#pragma once

#include "clad/Differentiator/Differentiator.h"

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

inline void expect(bool holds, const char *what, int line) {
  if (holds)
    return;
  std::printf("FAIL line %d: %s\n", line, what);
  std::exit(1);
}

#define EXPECT(...) expect(bool(__VA_ARGS__), #__VA_ARGS__, __LINE__)

// The statement throws a clad::Error whose message contains `text`.
#define EXPECT_ERROR(text, ...)                                      \
  try {                                                              \
    __VA_ARGS__;                                                     \
    expect(false, "no error from " #__VA_ARGS__, __LINE__);          \
  } catch (const clad::Error &error) {                               \
    expect(std::strstr(error.what(), text), error.what(), __LINE__); \
  }

inline bool near(double a, double b, double tolerance = 1e-12) {
  return std::fabs(a - b) <= tolerance * (1 + std::fabs(b));
}

#ifdef __CUDACC__
#define EXPECT_OK(...) EXPECT((__VA_ARGS__) == cudaSuccess)

template <class T>
struct OnDevice {
  T *data = nullptr;
  size_t size;

  explicit OnDevice(const std::vector<T> &values) : size(values.size()) {
    EXPECT_OK(cudaMalloc(&data, size * sizeof(T)));
    EXPECT_OK(cudaMemcpy(data, values.data(), size * sizeof(T), cudaMemcpyDefault));
    EXPECT_OK(cudaDeviceSynchronize());
  }
  OnDevice(size_t n, T value) : OnDevice(std::vector<T>(n, value)) {}
  OnDevice(const OnDevice &) = delete;
  ~OnDevice() { cudaFree(data); }

  std::vector<T> read() const {
    std::vector<T> values(size);
    EXPECT_OK(cudaDeviceSynchronize());
    EXPECT_OK(cudaMemcpy(values.data(), data, size * sizeof(T), cudaMemcpyDefault));
    return values;
  }
};
#endif

inline int pass() {
#ifdef __CUDACC__
  EXPECT_OK(cudaDeviceSynchronize());
  EXPECT_OK(cudaGetLastError());
#endif
  std::puts("PASS");
  return 0;
}
