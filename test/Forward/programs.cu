// Tangents and Hessian-vector products of what the cases do not reach.

// RUN: %build -O0 %s -o %t
// RUN: %run-alone %t | FileCheck %s
// CHECK-COUNT-6: PASS

#define MODE_TANGENT
#include "check.h"
#include "near.h"

#include <cuda_fp16.h>

#define CHECK_BOTH(f, n) \
  (CHECK_HOST(f, n), check::hostHessian(f, n, clad::gradient(f, "x"), clad::hvp(f, "x")))

constexpr int N = 32;
constexpr size_t Bytes = N * sizeof(double);

// The twin of `large` has no room in static shared memory, and `order` makes
// that of the dynamic one start as zeros.
__global__ void mixes(double *out, const double *in, int n) {
  __shared__ double large[3500];
  extern __shared__ double dynamic[];
  int *order = reinterpret_cast<int *>(dynamic + n);
  const int i = threadIdx.x;
  order[i] = (i * 7) % n;
  large[i * 100] = in[i] * in[i];
  dynamic[i] = i % 2 ? sin(in[i]) : 1;
  __syncthreads();
  out[i] = out[i] * large[order[i] * 100] + dynamic[n - 1 - i] * in[i];
}

double sumOf(const double *device) {
  double host[N], sum = 0;
  cudaMemcpy(host, device, Bytes, cudaMemcpyDeviceToHost);
  for (const double each : host)
    sum += each * each;
  return sum;
}

// Two names for one workspace, and a table of constants beside them.
double *arena, *inner;

double workspaces(const double *x) {
  cudaMemcpy(arena + N, x, Bytes, cudaMemcpyHostToDevice);
  cudaMemcpy(arena, x, Bytes, cudaMemcpyHostToDevice);
  mixes<<<1, N, Bytes + N * sizeof(int)>>>(arena, inner, N);
  return sumOf(arena);
}

// The first call allocates, and constants overwrite parts of the input.
double *kept;
const double constants[N] = {1, 2, 3, 4, 5, 6, 7, 8};

double overwrites(const double *x) {
  if (!kept)
    cudaMalloc(&kept, Bytes);
  double *other;
  cudaMalloc(&other, Bytes);
  for (const double *source : {constants, x})
    cudaMemcpy(other, source, Bytes, cudaMemcpyHostToDevice);
  cudaMemcpy(kept, x, Bytes, cudaMemcpyHostToDevice);
  cudaMemcpy(kept, constants, 16, cudaMemcpyHostToDevice);
  cudaMemcpy2D(other, 32, constants, 16, 8, 4, cudaMemcpyHostToDevice);
  cudaMemset(kept + 20, 0, 24);
  mixes<<<1, N, Bytes + N * sizeof(int)>>>(kept, other, N);
  cudaFree(other);
  return sumOf(kept);
}

// On equal logits every lane's maximum is a tie.
__global__ void logSumExp(double *out, const double *in) {
  double top = in[threadIdx.x];
  for (int step = 16; step; step /= 2) {
    const double other = __shfl_xor_sync(~0U, top, step);
    top = other > top ? other : top;
  }
  double sum = exp(in[threadIdx.x] - top);
  for (int step = 16; step; step /= 2)
    sum += __shfl_xor_sync(~0U, sum, step);
  if (threadIdx.x == 0)
    *out = top + log(sum);
}

void ties() {
  const check::Values zeros(N), v = check::uniform(N, -1, 1, 7);
  const double one = 1, mean = check::dot(v, check::Values(N, 1.0 / N));
  using Array = check::DeviceArray<double>;
  const Array out(&one, 1), in(zeros.data(), N), tOut(&one, 1), tIn(v.data(), N);
  clad::jvp(logSumExp).execute_kernel(1, N, out.data, in.data, tOut.data, tIn.data);
  EXPECT(tOut.read()[0], mean);

  const Array seed(&one, 1), gradient(zeros.data(), N), none(zeros.data(), 1), product(zeros.data(), N);
  clad::hvp(logSumExp).execute_kernel(1, N, out.data, in.data, tOut.data, tIn.data, seed.data,
                                      gradient.data, none.data, product.data);
  for (int i = 0; i < N; ++i) {
    EXPECT(gradient.read()[i], 1.0 / N);
    EXPECT(product.read()[i], (v[i] - mean) / N);
  }
}

struct Scaled {
  const float *data;
  float gain;
};

__global__ void narrow(__half *out, Scaled in, float bias) {
  *out = __hmul(__float2half(*in.data * in.gain + bias), *out);
}

__device__ double cubic(double x, const double *c) { return c[0] * x * x * x; }

__global__ void newton(double *out) {
  const double c[] = {2};
  out[0] = clad::jvp(cubic, "x").execute(3, c, 1).pushforward;
  out[1] = clad::differentiate<2>(cubic, "x").execute(3, c);
  out[2] = clad::differentiate(cubic, "c[0]").execute(3, c);
}

void argumentsAndThreads() {
  __half *halves;
  float *floats;
  double *results;
  cudaMallocManaged(&halves, 2 * sizeof(__half));
  cudaMallocManaged(&floats, 2 * sizeof(float));
  cudaMallocManaged(&results, 3 * sizeof(double));
  halves[0] = floats[0] = 2;
  halves[1] = floats[1] = 1;
  clad::jvp(narrow).execute_kernel(1, 1, halves, Scaled{floats, 3}, 1, halves + 1,
                                   Scaled{floats + 1, 10}, 100);
  newton<<<1, 1>>>(results);
  check::requireNoCudaError();
  EXPECT(float(halves[0]), 14);
  EXPECT(float(halves[1]), 2 * (3 + 20 + 100) + 7);
  EXPECT(results[0], 54);
  EXPECT(results[1], 36);
  EXPECT(results[2], 27);
  cudaFree(halves);
  cudaFree(floats);
  cudaFree(results);
}

// Each buffer has another size, so together they would be far too many.
double grows(const double *x) {
  double value = x[0];
  size_t free, least = ~size_t(0), total;
  for (int i = 1; i <= 40; ++i) {
    double *buffer;
    cudaMalloc(&buffer, (size_t(1) << 20) + 256 * i);
    cudaMemcpy(buffer, &value, sizeof value, cudaMemcpyHostToDevice);
    cudaMemcpy(&value, buffer, sizeof value, cudaMemcpyDeviceToHost);
    cudaMemGetInfo(&free, &total);
    cudaFree(buffer);
    if (i == 1)
      least = free - (size_t(16) << 20);
  }
  return free < least ? 0 : value * value;
}

int main() {
  cudaMalloc(&arena, 2 * Bytes);
  inner = arena + N;
  CHECK_KERNEL(mixes, 1, N, Bytes + N * sizeof(int), N, N, N);
  CHECK_BOTH(workspaces, N);
  CHECK_BOTH(overwrites, N);
  ties();
  argumentsAndThreads();
  const double two = 2, one = 1;
  EXPECT(clad::jvp(grows).execute(&two, &one).pushforward, 4);
  cudaFree(arena);
  cudaFree(kept);
  return near::finish();
}
