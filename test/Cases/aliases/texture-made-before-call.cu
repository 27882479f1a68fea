// A texture over the input buffer is made at start-up, and its handle kept in constant memory.

// RUN: %build %s -o %t.throws
// RUN: %run %t.throws 2> %t.error || true
// RUN: FileCheck %s < %t.error
// CHECK: texture is over differentiated data

#include "check.h"

constexpr int n = 16;
__constant__ cudaTextureObject_t image;
cudaTextureObject_t handle;
float *pixels, *result;

__global__ void shade(float *out) { out[threadIdx.x] = sinf(tex1Dfetch<float>(image, threadIdx.x)); }

static float total(const float *device) {
  float host[n], sum = 0;
  cudaMemcpy(host, device, sizeof host, cudaMemcpyDeviceToHost);
  for (int i = 0; i < n; ++i)
    sum += host[i] * (i + 1);
  return sum;
}

float loss(const float *x) {
  cudaMemcpy(pixels, x, n * sizeof(float), cudaMemcpyHostToDevice);
  shade<<<1, n>>>(result);
  return total(result);
}

int main() {
  cudaMalloc(&pixels, n * sizeof(float));
  cudaMalloc(&result, n * sizeof(float));
  cudaResourceDesc resource{};
  resource.resType = cudaResourceTypeLinear;
  resource.res.linear = {pixels, cudaCreateChannelDesc<float>(), n * sizeof(float)};
  cudaTextureDesc sampling{};
  cudaCreateTextureObject(&handle, &resource, &sampling, nullptr);
  cudaMemcpyToSymbol(image, &handle, sizeof handle);
  int status = CHECK_HOST(loss, n);
  cudaDestroyTextureObject(handle);
  cudaFree(pixels);
  cudaFree(result);
  return status;
}
