// The user's names and macros may be those of generated code.

// REQUIRES: cuda
// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK-COUNT-2: PASS

#include "check.h"

// NOLINTBEGIN(bugprone-reserved-identifier)
const double _t1 = 1.5, _d_y = 0.25;
double _t2 = 2, _run = 3, _tape = 4, _seed = 5, f_grad = 6;
__device__ double _t3 = 2, _context = 3, _sum = 0.5;
struct _t4 {
  double _d_x;
};

namespace user {
// These hide the library's, inside this namespace only.
double cos(double v) { return 100 + v; }
namespace clad {}
namespace std {}
} // namespace user

__global__ void k(double *out, const double *in, int _d_in) {
  __shared__ double _d_tile[32], tile[32];
  double _t0 = in[threadIdx.x], _d_out = _t0 * _t3, _d__t0 = sin(_d_out), min = in[0];
  tile[threadIdx.x] = _d__t0;
  _d_tile[threadIdx.x] = _t0;
  __syncthreads();
  for (int _trip = 0; _trip < _d_in; ++_trip) {
    double cos = tile[_trip], _saved = _d_tile[31 - _trip];
    min = sin(min * cos) + _saved * _sum;
  }
  out[threadIdx.x] = min * _d_out * _context;
}

double f(const double *x) {
  double _d_x = x[0] * _t1, y = sin(_d_x) * _d_y, cos = x[1], clad = x[2], cudaMemcpy_pullback = 2, *_call;
  for (int _t0 = 0; _t0 < 3; ++_t0)
    y = sin(y * cos) * _t2 + _t4{clad}._d_x * user::cos(y) / 100;
  cudaMalloc(&_call, 64 * sizeof(double));
  cudaMemcpy(_call, x, 32 * sizeof(double), cudaMemcpyHostToDevice);
  k<<<1, 32>>>(_call + 32, _call, 3);
  double _launch;
  cudaMemcpy(&_launch, _call + 40, sizeof(double), cudaMemcpyDeviceToHost);
  cudaFree(_call);
  return y * _run * _tape / _seed * f_grad * _launch * cudaMemcpy_pullback;
}

int main() { return CHECK_HOST(f, 32) + CHECK_KERNEL(k, 1, 32, 0, 32, 32, 5); }

#define min(a, b) (not this)
#define _d_x not this
#define _t0 not this
#define _t5 not this
#define finish not this
#define y not this
#define sin not this
// NOLINTEND(bugprone-reserved-identifier)
