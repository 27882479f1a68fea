// clad::check_gradient on kernels, and on every kind of CUDA memory.

// REQUIRES: cuda
// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// RUN: %run CUCLAD_SIM_CHECK=0 %t long | FileCheck %s
// A shuffled schedule makes the atomic sum noisy, as a GPU does.
// RUN: %run CUCLAD_SIM_SEED=1 %t | FileCheck %s

#include "clad/Differentiator/CheckGradient.h"

#include "../Runtime/Inputs/expect.h"

using clad::buffer;
using clad::CheckReport;

constexpr int N = 64;

__device__ float bend(float x) { return x * x; }

// Wrong above 5.
namespace clad::custom_derivatives {
__device__ void bend_pullback(float x, float d_result, float *d_x) {
  *d_x += d_result * (x > 5 ? x : 2 * x);
}
} // namespace clad::custom_derivatives

__global__ void blend(float *out, float *total, const float2 *in, float gain) {
  extern __shared__ float tile[];
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  tile[threadIdx.x] = bend(in[i].y);
  __syncthreads();
  out[i] = gain * in[i].x * tile[blockDim.x - 1 - threadIdx.x];
  atomicAdd(total, out[i]);
}

void kernels() {
  std::vector<float2> values(N);
  for (int i = 0; i < N; ++i)
    values[i] = {1 + 0.01F * i, 2 - 0.02F * i};
  OnDevice<float2> in(values);
  OnDevice<float> out(N, 0), total(1, 0);
  auto gradient = clad::gradient(blend);
  auto check = [&] {
    return clad::check_gradient(blend, gradient, 2, N / 2, N / 2 * sizeof(float), buffer(out.data, N),
                                buffer(total.data, 1), buffer(in.data, N), 1.5);
  };
  CheckReport report = check();
  expect(bool(report), report.text.c_str(), __LINE__);
  EXPECT(out.read() == std::vector<float>(N) && total.read()[0] == 0);
  // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): every bit must stay
  EXPECT(std::memcmp(in.read().data(), values.data(), N * sizeof(float2)) == 0);

  // The output already holds its result, and one input meets the fault.
  const float large = 6;
  EXPECT_OK(cudaMemcpy(&in.data[37].y, &large, sizeof(large), cudaMemcpyDefault));
  blend<<<2, N / 2, N / 2 * sizeof(float)>>>(out.data, total.data, in.data, 1.5);
  // CHECK: the gradient of 'blend' is wrong: at in[75] it is
  report = check();
  std::puts(report.text.c_str());
  EXPECT(report.parameter == "in" && report.index == 75 && near(report.differences / report.gradient, 2, 0.01));

  EXPECT_ERROR("is a kernel", clad::check_gradient(blend, gradient, nullptr, nullptr, nullptr, 1));
  EXPECT_ERROR("launching the kernel", clad::check_gradient(blend, gradient, 1, 4096, buffer(out.data, N),
                                                            buffer(total.data, 1), buffer(in.data, N), 1));
  cudaGetLastError();
}

__global__ void bendAll(float *out, const float *in) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = bend(in[i]);
}

void oneOfMany() {
  constexpr int Many = 100000;
  std::vector<float> values(Many, 4.5F);
  values[31415] = 5.5F;
  OnDevice<float> in(values), out(Many, 0);
  const CheckReport report = clad::check_gradient(bendAll, clad::gradient(bendAll), Many / 250, 250, buffer(out.data, Many), buffer(in.data, Many));
  expect(report.verdict == CheckReport::Differs && report.index == 31415, report.text.c_str(), __LINE__);
}

__global__ void step(double *state, const double *rates) { state[threadIdx.x] *= sin(rates[threadIdx.x]); }

double solve(double *managed, const double *device, const double *pinned, cudaStream_t stream) {
  step<<<1, 4, 0, stream>>>(managed, device);
  cudaStreamSynchronize(stream);
  return managed[1] * pinned[2];
}

void hostFunctions() {
  double *managed, *pinned;
  cudaStream_t stream;
  EXPECT_OK(cudaMallocManaged(&managed, 4 * sizeof(double)));
  EXPECT_OK(cudaMallocHost(&pinned, 4 * sizeof(double)));
  EXPECT_OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  OnDevice<double> device({0.5, 0.6, 0.7, 0.8});
  for (int i = 0; i < 4; ++i)
    managed[i] = pinned[i] = i + 1;
  CheckReport report = clad::check_gradient(solve, clad::gradient(solve, "managed, device, pinned"),
                                            buffer(managed, 4), buffer(device.data, 4), buffer(pinned, 4), stream);
  expect(bool(report), report.text.c_str(), __LINE__);
  EXPECT(managed[1] == 2);
  cudaStreamDestroy(stream);
  cudaFreeHost(pinned);
  cudaFree(managed);
}

int main(int argc, char **) {
  if (argc > 1)
    oneOfMany();
  kernels();
  hostFunctions();
  // CHECK: PASS
  return pass();
}
