// A texture serves a gradient if it is over constants that last until the
// reverse sweep. Any other is an error.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s --implicit-check-not=FAIL
// RUN: %run CUCLAD_MEMORY_BUDGET=1K %t | FileCheck %s --implicit-check-not=FAIL

#include "state.h"

constexpr size_t BYTES = N * sizeof(float);

cudaTextureObject_t textureOver(float *data) {
  cudaResourceDesc resource = {};
  resource.resType = cudaResourceTypeLinear;
  resource.res.linear.devPtr = data;
  resource.res.linear.desc = cudaCreateChannelDesc<float>();
  resource.res.linear.sizeInBytes = BYTES;
  const cudaTextureDesc plain = {};
  cudaTextureObject_t texture = 0;
  cudaCreateTextureObject(&texture, &resource, &plain, nullptr);
  return texture;
}

__global__ void ramp(float *table, int step) { table[threadIdx.x] = 0.5F + 0.02F * float(threadIdx.x + step); }

__global__ void weigh(float *out, cudaTextureObject_t weights) {
  out[threadIdx.x] = sinf(out[threadIdx.x] * tex1Dfetch<float>(weights, int(threadIdx.x)));
}

using Texture = cudaTextureObject_t;
struct Layers {
  int used;
  Texture each[2];
};

__global__ void unpack(float *out, Layers layers) {
  out[threadIdx.x] = tex1Dfetch<float>(layers.each[layers.used], int(threadIdx.x));
}

__global__ void multiply(float *out, const float *by) { out[threadIdx.x] = sinf(out[threadIdx.x] * by[threadIdx.x]); }

// The pullback samples it after the function has destroyed it.
float destroysItsTexture(const float *x) {
  float *state = upload(x), *table;
  cudaMalloc(&table, BYTES);
  ramp<<<1, N>>>(table, 0);
  const Texture weights = textureOver(table);
  weigh<<<1, N>>>(state, weights);
  cudaDeviceSynchronize();
  cudaDestroyTextureObject(weights);
  cudaFree(table);
  return sumAndFree(state);
}

// No pullback samples it, so it may change. Nor may a replay, then.
float unpacksATableThatChanges(const float *x) {
  float *state = upload(x), *table, *weights;
  cudaMalloc(&table, BYTES);
  cudaMalloc(&weights, BYTES);
  const Layers layers = {1, {0, textureOver(table)}};
  for (int step = 0; step < 3; ++step) {
    ramp<<<1, N>>>(table, 9 * step);
    unpack<<<1, N>>>(weights, layers);
    multiply<<<1, N>>>(state, weights);
  }
  cudaDeviceSynchronize();
  cudaDestroyTextureObject(layers.each[1]);
  cudaFree(table);
  cudaFree(weights);
  return sumAndFree(state);
}

void samplesATableThatChanges(float *out, float *table, Texture weights) {
  for (int step = 0; step < 2; ++step) {
    ramp<<<1, N>>>(table, step);
    weigh<<<1, N>>>(out, weights);
  }
}

void samplesItsInput(float *out, const float * /*in*/, Texture weights) { weigh<<<1, N>>>(out, weights); }

struct Scratch {
  float *buffer;
  Layers view;
};

void samplesWhatItWrote(float *out, const float *in, const Scratch &scratch) {
  cudaMemcpy(scratch.buffer, in, BYTES, cudaMemcpyDeviceToDevice);
  unpack<<<1, N>>>(out, scratch.view);
}

__global__ void readsBothWays(float *out, const float *in, Texture same) {
  out[threadIdx.x] = in[threadIdx.x] * tex1Dfetch<float>(same, int(threadIdx.x));
}

template <class Action>
void expect(bool accepted, Action action) {
  try {
    action();
    std::puts(accepted ? "accepted" : "FAIL no error");
  } catch (const clad::Error &error) {
    std::printf("%s%s\n", accepted ? "FAIL " : "", error.what());
  }
  check::requireNoCudaError();
}

int main() {
  // CHECK-COUNT-2: PASS
  CHECK_HOST(destroysItsTexture, N);
  CHECK_HOST(unpacksATableThatChanges, N);

  const check::Values ones(N, 1);
  const check::DeviceArray<float> out(ones.data(), N), in(ones.data(), N), table(ones.data(), N);
  const check::DeviceArray<float> d_out(ones.data(), N), d_in(ones.data(), N);
  const Texture overIn = textureOver(in.data), overTable = textureOver(table.data);

  // CHECK: textures.cu:{{.*}} texture is over memory that may be overwritten
  expect(false, [&] { clad::gradient(samplesATableThatChanges, "out").execute(out.data, table.data, overTable, d_out.data); });
  // CHECK-NEXT: accepted
  expect(true, [&] { clad::gradient(samplesATableThatChanges, "out").execute(out.data, table.data, overIn, d_out.data); });

  auto function = clad::gradient(samplesItsInput, "0, 1");
  // CHECK-NEXT: texture is over differentiated data
  expect(false, [&] { function.execute(out.data, in.data, overIn, d_out.data, d_in.data); });
  // CHECK-NEXT: accepted
  expect(true, [&] { function.execute(out.data, in.data, overTable, d_out.data, d_in.data); });

  const Scratch scratch = {table.data, {0, {overTable, 0}}};
  // CHECK-NEXT: texture is over differentiated data
  expect(false, [&] { clad::gradient(samplesWhatItWrote, "out, in").execute(out.data, in.data, scratch, d_out.data, d_in.data); });

  auto kernel = clad::gradient(readsBothWays, "out, in");
  // CHECK-NEXT: texture is over differentiated data
  expect(false, [&] { kernel.execute_kernel(1, N, out.data, in.data, overIn, d_out.data, d_in.data); });
  // CHECK-NEXT: accepted
  expect(true, [&] { kernel.execute_kernel(1, N, out.data, in.data, overTable, d_out.data, d_in.data); });

  cudaDestroyTextureObject(overIn);
  cudaDestroyTextureObject(overTable);
}
