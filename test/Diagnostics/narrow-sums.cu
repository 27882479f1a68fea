// Long sums of 16-bit adjoints that cannot be kept in float, and short ones.

// REQUIRES: cuda
// RUN: %cuclad -fsyntax-only --cuda-device-only -Xclang -verify -Xclang -verify-ignore-unexpected=note %s

#include "clad/Differentiator/Differentiator.h"

#include <cuda_bf16.h>
#include <cuda_fp16.h>

using Rows = const __half *const *;

__global__ void sameRow(float *out, Rows rows) {
  // expected-error@+2 {{cannot differentiate repeated reads of 16-bit floats in 'rows', whose adjoints would be rounded}}
  // expected-note@+1 {{keep the numbers of 'rows' in float}}
  const __half read = rows[0][threadIdx.x];
  out[blockIdx.x * blockDim.x + threadIdx.x] = read;
}

__global__ void gathers(float *out, Rows rows, const int *at) {
  const __half read = rows[0][at[threadIdx.x]]; // expected-error {{repeated reads}}
  out[threadIdx.x] = read;
}

__global__ void window(float *out, Rows rows) {
  for (int k = 0; k < 32; ++k) {
    const __half read = rows[0][threadIdx.x + k]; // expected-error {{repeated reads}}
    out[threadIdx.x] += float(read);
  }
}

struct TwoKinds {
  __half first;
  __nv_bfloat16 second;
};

__global__ void twoKinds(float *out, const TwoKinds *in) {
  const __half read = in->first; // expected-error {{repeated reads}}
  out[threadIdx.x] = float(read) + float(in[threadIdx.x].second);
}

__device__ float pick(const __half *x);

namespace clad::custom_derivatives {
CLAD_THREAD_SAFE __device__ void pick_pullback(const __half *x, float seed, __half *dX);
}

__global__ void besideRule(float *out, const __half *in) {
  const __half read = in[0]; // expected-error {{repeated reads}}
  out[threadIdx.x] = pick(in + threadIdx.x) * float(read);
}

__device__ float cycles(const __half *in, int count) {
  float sum = 0;
  for (int k = 0; k < count; ++k) {
    const __half read = in[k % 4]; // expected-error {{repeated reads}}
    sum += float(read);
  }
  return sum;
}

// These read each element a few times at most, or leave it to a rule.

__global__ void ruleAlone(float *out, const __half *in) { out[threadIdx.x] = pick(in); }

__global__ void shortWindow(float *out, Rows rows) {
  for (int k = 0; k < 7; ++k)
    out[threadIdx.x] += float(rows[0][threadIdx.x + k]);
}

__global__ void strides(float *out, Rows rows, int width, int count) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
    out[i] = rows[i / width][i % width] * rows[0][i / 2];
}

__global__ void oneThread(float *out, Rows rows) {
  out[blockIdx.x * blockDim.x + threadIdx.x] = rows[blockIdx.x][threadIdx.x];
  if (threadIdx.x == 0)
    out[blockIdx.x * blockDim.x] += float(rows[blockIdx.x][0]);
}

__device__ float product(const __half *matrix, __half *state, int size) {
  float sum = 0;
  for (int row = 0; row < size; ++row)
    for (int column = 0; column < size; ++column)
      *state = *state * matrix[row * size + column];
  for (const __half *each = matrix; each != matrix + size; ++each)
    sum += float(*each);
  return sum;
}

__global__ void requestsOnDevice() {
  clad::gradient(cycles, "in");
  clad::gradient(product, "matrix, state");
}

void requests() {
  clad::gradient(sameRow);
  clad::gradient(gathers, "out, rows");
  clad::gradient(window);
  clad::gradient(shortWindow);
  clad::gradient(twoKinds);
  clad::gradient(besideRule);
  clad::gradient(ruleAlone);
  clad::gradient(strides, "out, rows");
  clad::gradient(oneThread);
}
