// Rules for device functions, kernels, and host functions of device memory. No
// body has a derivative of its own.

// REQUIRES: cuda
// RUN: %build %s -o %t
// RUN: %run CUCLAD_SIM_SEED=1 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=2 CUCLAD_MEMORY_BUDGET=4K %t | FileCheck %s
// CHECK-COUNT-6: PASS
// CHECK: refused: {{.*}}'put': a derivative flows through host memory that has no adjoint
// CHECK: refused: {{.*}}'triple': it is given host memory that may change
// CHECK: refused: {{.*}}it gives a buffer to a custom rule

#include "check.h"

constexpr int N = 64;
constexpr size_t Bytes = N * sizeof(double);

CLAD_NONDIFFERENTIABLE __host__ __device__ double hidden(double x) { return x; }

__device__ void rotate(double *v, double angle) {
  const double x = v[0], y = v[1];
  v[0] = hidden(x * cos(angle) - y * sin(angle));
  v[1] = hidden(x * sin(angle) + y * cos(angle));
}

__device__ double2 conjugate(double2 z) { return {hidden(z.x), hidden(-z.y)}; }
__device__ double neighbours(const double *v) { return hidden(v[0] * v[1]); }
__device__ double quotient(const double *v) { return hidden(v[0] / v[1]); }

struct Gain {
  double factor;
  const double *weights;
};

namespace ops {
template <class T>
__global__ void scale(T *v, Gain gain, T shift, int n) {
  if (int(threadIdx.x) < n)
    v[threadIdx.x] = hidden(v[threadIdx.x] * gain.factor * gain.weights[threadIdx.x] + shift);
}
} // namespace ops

__global__ void squares(double *v) { v[threadIdx.x] = hidden(v[threadIdx.x] * v[threadIdx.x]); }
__global__ void squaresBack(const double *v, double *d_v) { d_v[threadIdx.x] *= 2 * v[threadIdx.x]; }
__global__ void bend(double *v) { v[threadIdx.x] = sin(v[threadIdx.x]) + 0.2; }

void squareAndWait(double *v) {
  squares<<<1, N>>>(v);
  cudaDeviceSynchronize();
}

void squareOn(double *v, cudaStream_t stream) { squares<<<1, N, 0, stream>>>(v); }

void put(double *cell, double x) { *cell = hidden(x); }
double get(const double *cell) { return hidden(*cell); }
void triple(double *v) { v[0] = hidden(v[0] * v[0] * v[0]); }

namespace clad::custom_derivatives {

__device__ void rotate_pullback(double *v, double angle, double *d_v, double *d_angle) {
  const double c = cos(angle), s = sin(angle), x = d_v[0], y = d_v[1];
  *d_angle += y * (v[0] * c - v[1] * s) - x * (v[0] * s + v[1] * c);
  d_v[0] = x * c + y * s;
  d_v[1] = y * c - x * s;
}

__device__ void conjugate_pullback(double2, double2 d_result, double2 *d_z) {
  d_z->x += d_result.x;
  d_z->y -= d_result.y;
}

__device__ void neighbours_pullback(const double *v, double d_result, double *d_v) {
  atomicAdd(d_v, d_result * v[1]);
  atomicAdd(d_v + 1, d_result * v[0]);
}

// Threads share d_v, so these sums are made atomic.
__device__ void quotient_pullback(const double *v, double d_result, double *d_v) {
  d_v[0] += d_result / v[1];
  d_v[1] -= d_result * v[0] / (v[1] * v[1]);
}

namespace ops {
template <class T>
__global__ void scale_pullback(T *v, Gain gain, T, int n, T *d_v, Gain *d_gain, T *d_shift, int *) {
  const int i = threadIdx.x;
  if (i >= n)
    return;
  atomicAdd(&d_gain->factor, d_v[i] * v[i] * gain.weights[i]);
  atomicAdd(d_shift, d_v[i]);
  const_cast<double *>(d_gain->weights)[i] += d_v[i] * v[i] * gain.factor;
  d_v[i] *= gain.factor * gain.weights[i];
  // Its copy is its own.
  v[i] = -1;
}
} // namespace ops

void squareAndWait_pullback(double *v, double *d_v) {
  cudaStream_t own;
  cudaStreamCreateWithFlags(&own, cudaStreamNonBlocking);
  squaresBack<<<1, N, 0, own>>>(v, d_v);
  cudaStreamDestroy(own);
}

void squareOn_effects(Call &call, double *v, cudaStream_t stream) {
  call.on(stream);
  call.reads(v, N);
  call.writes(v);
}

void squareOn_pullback(double *v, cudaStream_t stream, double *d_v) { squaresBack<<<1, N, 0, stream>>>(v, d_v); }

void put_pullback(double *, double, double *d_cell, double *d_x) { *d_x += clad::take(d_cell); }
void get_pullback(const double *, double d_result, double *d_cell) { *d_cell += d_result; }
void triple_pullback(double *v, double *d_v) { d_v[0] *= 3 * v[0] * v[0]; }

} // namespace clad::custom_derivatives

__global__ void inKernel(double *out, const double *in, int n) {
  const int i = threadIdx.x;
  double v[3] = {in[i], in[i + 1], out[i]};
  for (int k = 0; k < n; ++k)
    rotate(v + k % 2, v[0] * in[0]);
  const double2 z = conjugate({v[0], v[1] * v[2]});
  out[i] = z.x * z.y + neighbours(in + i) * in[i] + quotient(in + i);
}

__global__ void onlyARule(double *out, const double *in) { out[threadIdx.x] = neighbours(in + threadIdx.x); }

double finish(double *v) {
  double host[N], sum = 0;
  cudaDeviceSynchronize();
  cudaMemcpy(host, v, Bytes, cudaMemcpyDefault);
  cudaFree(v);
  for (int i = 0; i < N; ++i)
    sum += host[i] * (1 + 0.1 * i);
  return sum;
}

double *upload(const double *x) {
  double *v;
  cudaMalloc(&v, Bytes);
  cudaMemcpy(v, x, Bytes, cudaMemcpyHostToDevice);
  cudaDeviceSynchronize();
  return v;
}

double inPullback(const double *x) {
  double *out = upload(x), *in = upload(x + N);
  inKernel<<<1, N - 1>>>(out, in, 3);
  cudaFree(in);
  return finish(out);
}

double ruledKernel(const double *x) {
  double ones[N];
  for (double &one : ones)
    one = 1;
  double *v = upload(x), *weights = upload(x + N), *constants = upload(ones);
  for (int step = 0; step < 6; ++step) {
    ops::scale<<<1, N>>>(v, Gain{x[step], weights}, x[N + step], N - 3);
    bend<<<1, N>>>(v);
    ops::scale<<<1, N>>>(v, Gain{1.1, constants}, 0.0, N);
  }
  cudaFree(weights);
  cudaFree(constants);
  return finish(v);
}

double blocking(const double *x) {
  double *v = upload(x);
  for (int step = 0; step < 8; ++step) {
    bend<<<1, N>>>(v);
    bend<<<1, N>>>(v);
    squareAndWait(v);
  }
  return finish(v);
}

double ordered(const double *x) {
  cudaStream_t streams[2];
  double *v[2] = {upload(x), upload(x + N)};
  for (int k = 0; k < 2; ++k) {
    cudaStreamCreateWithFlags(&streams[k], cudaStreamNonBlocking);
    for (int step = 0; step < 4; ++step) {
      bend<<<1, N, 0, streams[k]>>>(v[k]);
      squareOn(v[k], streams[k]);
    }
    cudaStreamDestroy(streams[k]);
  }
  return finish(v[0]) * finish(v[1]);
}

double managed(const double *x) {
  double *v;
  cudaMallocManaged(&v, Bytes);
  for (int i = 0; i < N; ++i)
    v[i] = x[i];
  bend<<<1, N>>>(v);
  cudaDeviceSynchronize();
  triple(v + 1);
  v[1] *= v[2];
  bend<<<1, N>>>(v);
  return finish(v);
}

double inWorkspace(double x, double *work) {
  put(work, x);
  return get(work);
}

double onHost(double *v) {
  triple(v);
  return v[0];
}

template <class Call>
void expectError(Call call) try {
  call();
} catch (const clad::Error &error) {
  std::printf("refused: %s\n", error.what());
}

int main() {
  CHECK_KERNEL(inKernel, 1, N, 0, N, N + 1, 3);
  CHECK_HOST(inPullback, 2 * N);
  CHECK_HOST(ruledKernel, 2 * N);
  CHECK_HOST(blocking, N);
  CHECK_HOST(ordered, 2 * N);
  CHECK_HOST(managed, N);
  double value = 1, adjoint = 0;
  expectError([&] { clad::gradient(inWorkspace, "x").execute(2, &value, &adjoint); });
  expectError([&] { clad::gradient(onHost).execute(&value, &adjoint); });
  double *both;
  cudaMalloc(&both, 4 * Bytes);
  expectError([&] { clad::gradient(onlyARule).execute_kernel(1, 1, both, both, both + N, both + N); });
  cudaFree(both);
}
