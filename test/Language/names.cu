// Kernels and device variables whose names have other meanings, and objects
// that are aligned for the sake of wide accesses.

// REQUIRES: cuda
// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK-COUNT-3: PASS

#include "check.h"

#include <cassert>
#include <cuda/std/array>

using namespace std;

namespace {
__device__ double gain = 2;
__constant__ float coef[4] = {1, 2, 3, 4};
} // namespace

namespace a {
__global__ void step(double *v) { v[threadIdx.x] *= v[threadIdx.x] * gain; }
} // namespace a
namespace b {
__global__ void step(double *v) { v[threadIdx.x] = sin(v[threadIdx.x]) * coef[threadIdx.x % 4]; }
} // namespace b
__global__ void over(double *v) { v[threadIdx.x] *= 1 + v[threadIdx.x]; }
__global__ void over(double *v, int n) { v[threadIdx.x] *= n; }
__device__ double sq(double v) { return v * v; }
template <double (*F)(double)>
__global__ void mapk(double *v) { v[threadIdx.x] = F(v[threadIdx.x]); }
enum class Kind { A,
                  B };
template <Kind K, bool X, char C>
__global__ void tk(double *v) { v[threadIdx.x] *= K == Kind::B && X ? C / 97.0 : v[threadIdx.x]; }
template <template <class> class Op>
__global__ void ttk(double *v) { v[threadIdx.x] = Op<double>()(v[threadIdx.x]); }
template <class T>
struct Neg {
  __device__ T operator()(T v) const { return -v / 3; }
};
struct Solver {
  double *v;
  static constexpr int n = 4;
  void run();
};
static __global__ void __launch_bounds__(64, 2) grid(double *__restrict__ block, const int threads) { block[threadIdx.x] += 0.1 * cos(block[threadIdx.x]) * threads; }
void Solver::run() {
  dim3 g(1), t(n);
  grid<<<g, t>>>(v, 2);
}

double launches(const double *x) {
  double *v, h[4];
  cudaMalloc(&v, sizeof h);
  cudaMemcpy(v, x, sizeof h, cudaMemcpyHostToDevice);
  double two = 2;
  cudaMemcpyToSymbol(gain, &two, 8);
  a::step<<<1, 4>>>(v);
  b::step<<<1, 4>>>(v);
  over<<<1, 4>>>(v);
  over<<<1, 4>>>(v, 2);
  mapk<sq><<<1, 4>>>(v);
  tk<Kind::B, true, 'a'><<<1, 4>>>(v);
  ttk<Neg><<<1, 4>>>(v);
  Solver{v}.run();
  cudaEvent_t e;
  cudaEventCreate(&e);
  cudaEventRecord(e);
  cudaEventSynchronize(e);
  cudaEventDestroy(e);
  cudaDeviceProp prop;
  cudaGetDeviceProperties(&prop, 0);
  cudaMemcpy(h, v, sizeof h, cudaMemcpyDeviceToHost);
  cudaFree(v);
  return h[0] + h[1] * 2 + h[2] * 3 + max(h[3], -1e9) + min(size_t(3), prop.totalGlobalMem);
}

namespace later {
__device__ double gain;
}

struct alignas(32) Wide {
  float v[8];
};
struct Inner {
  char c;
  alignas(16) float v[4];
};

__global__ void aligned(float *out, const float *in, int n) {
  __shared__ char pad[3];
  __shared__ __align__(16) float tile[18];
  extern __shared__ __align__(64) float dyn[];
  if (threadIdx.x < 3)
    pad[threadIdx.x] = 1;
  float odd[3] = {in[0], in[1], in[2]};
  float r[4] __attribute__((aligned(16)));
  Inner s;
  Wide w;
  ((float4 *)tile)[threadIdx.x] = ((const float4 *)in)[threadIdx.x];
  ((float4 *)dyn)[threadIdx.x] = ((const float4 *)in)[threadIdx.x];
  __syncthreads();
  for (int k = 0; k < 3; ++k) {
    *(float4 *)r = ((float4 *)tile)[(threadIdx.x + k) % 4];
    r[(n + k) % 4] *= odd[(n + k) % 3];
    *(float4 *)s.v = *(float4 *)r;
    w.v[(n + k) % 8] = s.v[(n + k) % 4] * dyn[k];
    out[threadIdx.x] += w.v[(n + k) % 8] * pad[0];
  }
}

__host__ __device__ int side(int n) {
#ifdef __CUDA_ARCH__
  return n;
#else
  return 2 * n;
#endif
}
__device__ __noinline__ CLAD_NONDIFFERENTIABLE int ov(int n) { return n + 1; }
__host__ CLAD_NONDIFFERENTIABLE int ov(int n) { return n + 2; }

__global__ void namesakes(double *out, const double *in, int n) {
  assert(n > 0);
  int i = threadIdx.x;
  cuda::std::array<double, 3> arr = {in[i], in[i + 1], 2};
  static const int tab[3] = {2, 0, 1};
  if (n < 0)
    printf("%s %d\n", __func__, warpSize);
  dim3 t = threadIdx;
  uint3 bi = blockIdx;
  double y0 = in[0], j1 = in[1], exp2 = 2, sqrt = 3;
  out[i] = arr[tab[n % 3]] * ov(side(n)) * (t.x + bi.x + 1) * ::j0(y0) * ldexp(j1, 2) * exp2 * sqrt * __ldca(in) * __ldlu(in + 1);
}

int main() { return CHECK_HOST(launches, 4) + CHECK_KERNEL(aligned, 1, 4, 64, 4, 16, 5) + CHECK_KERNEL(namesakes, 1, 4, 0, 4, 5, 4); }

using namespace later;
