// As textures.cu, for the CUDA arrays and surfaces that the simulator lacks.

// REQUIRES: gpu
// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s --implicit-check-not=FAIL

#include "state.h"

#include <cstring>

constexpr size_t BYTES = N * sizeof(float);

void fill(cudaArray_t array, int step) {
  float row[N];
  for (int i = 0; i < N; ++i)
    row[i] = 0.5F + 0.02F * float(i + step);
  cudaMemcpy2DToArray(array, 0, 0, row, BYTES, BYTES, 1, cudaMemcpyHostToDevice);
}

struct Image {
  cudaArray_t array = nullptr;
  cudaTextureObject_t texture = 0;
  cudaSurfaceObject_t surface = 0;

  Image() {
    const cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
    cudaMallocArray(&array, &format, N, 1, cudaArraySurfaceLoadStore);
    fill(array, 0);
    cudaResourceDesc resource = {};
    resource.resType = cudaResourceTypeArray;
    resource.res.array.array = array;
    const cudaTextureDesc plain = {};
    cudaCreateTextureObject(&texture, &resource, &plain, nullptr);
    cudaCreateSurfaceObject(&surface, &resource);
  }
  Image(const Image &) = delete;
  ~Image() {
    cudaDestroySurfaceObject(surface);
    cudaDestroyTextureObject(texture);
    cudaFreeArray(array);
  }
};

__global__ void weigh(float *out, cudaTextureObject_t weights, cudaTextureObject_t /*unused*/) {
  out[threadIdx.x] = sinf(out[threadIdx.x] * tex2D<float>(weights, float(threadIdx.x), 0));
}

__global__ void paint(cudaSurfaceObject_t surface) { surf2Dwrite(2.0F, surface, int(threadIdx.x * sizeof(float)), 0); }

float ownsItsImage(const float *x) {
  float *state = upload(x);
  const Image image;
  // A handle that was never set. memcheck reports the run time's query of it.
  weigh<<<1, N>>>(state, image.texture, 0x7ffc12345678);
  return sumAndFree(state);
}

void refills(float *out, const Image &image) {
  weigh<<<1, N>>>(out, image.texture, 0);
  fill(image.array, 1);
}

void repaints(float *out, const Image &image) {
  weigh<<<1, N>>>(out, image.texture, 0);
  paint<<<1, N>>>(image.surface);
}

template <class Gradient>
void expectAnError(Gradient gradient) {
  const check::Values ones(N, 1);
  const check::DeviceArray<float> out(ones.data(), N), d_out(ones.data(), N);
  try {
    gradient.execute(out.data, Image(), d_out.data);
    std::puts("FAIL no error");
  } catch (const clad::Error &error) {
    std::puts(std::strstr(error.what(), "may be overwritten") ? "refused" : "FAIL another error");
  }
}

int main() {
  // CHECK-COUNT-2: refused
  expectAnError(clad::gradient(refills, "out"));
  expectAnError(clad::gradient(repaints, "out"));
  // CHECK: PASS
  return CHECK_HOST(ownsItsImage, N);
}
