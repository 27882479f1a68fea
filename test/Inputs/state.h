// The two ends of a host function that works on one buffer on the device.
#pragma once

#include "check.h"

constexpr int N = 32;

template <class T>
T *upload(const T *x) {
  T *state;
  cudaMalloc(&state, N * sizeof(T));
  cudaMemcpy(state, x, N * sizeof(T), cudaMemcpyHostToDevice);
  return state;
}

template <class T>
T sumAndFree(T *state) {
  T values[N], sum = 0;
  cudaMemcpy(values, state, N * sizeof(T), cudaMemcpyDeviceToHost);
  cudaFree(state);
  for (const T value : values)
    sum += value;
  return sum;
}
