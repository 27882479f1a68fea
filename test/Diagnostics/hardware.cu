// Textures, surfaces, tensor cores and libraries' descriptors are refused where
// a derivative would flow through them, and only there.

// REQUIRES: cuda
// RUN: %cuclad -fsyntax-only --cuda-device-only --offload-arch=sm_80 -ferror-limit=0 \
// RUN:   -Xclang -verify -Xclang -verify-ignore-unexpected=note %s

#include "clad/Differentiator/Differentiator.h"

#include <mma.h>

__global__ void samples(float *out, const float *at, cudaTextureObject_t texture) {
  *out = tex2D<float>(texture, at[0], at[1]); // expected-error {{cannot differentiate the library function 'tex2D'}}
}

// Clang 19 has no surfaces.
#if __clang_major__ > 19
__global__ void paints(float *out, const float *in, cudaSurfaceObject_t surface) {
  surf1Dwrite(*in, surface, 0); // expected-error {{cannot follow the data that 'surf1Dwrite' keeps behind a handle}}
  *out = surf1Dread<float>(surface, 0);
}

void surfaces() { clad::gradient(paints, "out, in"); }
#endif

__global__ void fetches(float *out, cudaTextureObject_t texture) { *out *= tex1Dfetch<float>(texture, int(threadIdx.x)); }

cudaTextureObject_t textureOver(float *data) {
  cudaResourceDesc resource = {};
  resource.resType = cudaResourceTypeLinear;
  resource.res.linear.devPtr = data;
  cudaTextureDesc plain = {};
  cudaTextureObject_t texture;
  cudaCreateTextureObject(&texture, &resource, &plain, nullptr);
  return texture;
}

void viewsABuffer(float *out, const float *in, float *buffer) {
  cudaTextureObject_t texture = textureOver(buffer); // expected-error {{keeps behind a handle}}
  cudaMemcpy(buffer, in, 128, cudaMemcpyDeviceToDevice);
  fetches<<<1, 32>>>(out, texture);
}

void fillsAnArray(float *out, const float *in, cudaArray_t array, cudaTextureObject_t texture) {
  cudaMemcpy2DToArray(array, 0, 0, in, 128, 128, 1, cudaMemcpyDeviceToDevice); // expected-error {{'cudaMemcpy2DToArray' keeps behind a handle}}
  fetches<<<1, 32>>>(out, texture);
}

void viewsConstants(float *out, float *table) { fetches<<<1, 32>>>(out, textureOver(table)); }

// As cuSPARSE has them.
using Descriptor = struct Opaque *;
int describe(Descriptor *made, void *values);
int multiply(Descriptor from, Descriptor to);

void describesBuffers(float *out, float *in) {
  Descriptor from, to;
  describe(&to, out); // expected-error {{describe}}
  describe(&from, in);
  multiply(from, to);
  fetches<<<1, 32>>>(out, 0);
}

#ifdef __CUDA_ARCH__
__device__ void product(float *c, const __half *a) {
  namespace wmma = nvcuda::wmma;
  wmma::fragment<wmma::matrix_a, 16, 16, 16, __half, wmma::row_major> left;
  wmma::fragment<wmma::matrix_b, 16, 16, 16, __half, wmma::row_major> right;
  wmma::fragment<wmma::accumulator, 16, 16, 16, float> sum;
  wmma::fill_fragment(sum, 0);
  wmma::load_matrix_sync(left, a, 16); // expected-error {{the library function 'nvcuda::wmma::load_matrix_sync'}}
  wmma::load_matrix_sync(right, a, 16);
  wmma::mma_sync(sum, left, right, sum);                    // expected-note {{the same goes for 'nvcuda::wmma::mma_sync'}}
  wmma::store_matrix_sync(c, sum, 16, wmma::mem_row_major); // expected-note {{the same goes for}}
}

__global__ void multiplies(float *out, const __half *in) { product(out, in); }

__global__ void multipliesConstants(float *out, const __half *constants) {
  __shared__ float weights[256];
  product(weights, constants);
  __syncthreads();
  out[threadIdx.x] *= weights[threadIdx.x];
}

void tensorCores() {
  clad::gradient(multiplies);
  clad::gradient(multipliesConstants, "out");
}
#endif

void requests() {
  clad::gradient(samples, "out, at");
  clad::gradient(viewsABuffer, "out, in");
  clad::gradient(fillsAnArray, "out, in");
  clad::gradient(describesBuffers);

  clad::gradient(samples, "out");
  clad::gradient(viewsConstants, "out");
}
