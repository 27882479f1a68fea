// The interface of a kernel's gradient, and gradients in device code.

// REQUIRES: cuda
// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s

// RUN: %build -O0 -g %s -o %t.debug
// RUN: %run %t.debug | FileCheck %s

// The plugin then sees preprocessed text, in which no macro is left.
// RUN: rm -rf %t.temps && mkdir %t.temps && cd %t.temps && %build --save-temps %s -o program
// RUN: %run %t.temps/program | FileCheck %s

#include "../Runtime/Inputs/expect.h"

// Generated code has variables of these names.
#define _context broken(
#define _d_out broken(

using Buffer = OnDevice<double>;
using Values = std::vector<double>;

template <class T>
__global__ void scaledSquare(T *out, const T *in, T scale, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n)
    out[i] = scale * in[i] * in[i];
}

void scalars() {
  Buffer in({1, 2, 3}), out(3, 0), dIn(3, 100), dOut({1, 1, 2}), dScale(1, 100);
  auto gradient = clad::gradient(scaledSquare<double>, "out, in, scale");
  gradient.execute_kernel(2, 2, out.data, in.data, 5, 3, dOut.data, dIn.data, dScale.data);
  EXPECT(out.read() == Values{5, 20, 45} && dOut.read() == Values(3, 0));
  EXPECT(dIn.read() == Values{110, 120, 160} && dScale.read()[0] == 123);

  // On a stream, and in place.
  cudaStream_t stream;
  EXPECT_OK(cudaStreamCreate(&stream));
  Buffer x({1, 2, 3}), dx(3, 1);
  clad::gradient(scaledSquare<double>, "0, 1").execute_kernel(1, 32, 0, stream, x.data, x.data, 5, 3, dx.data, dx.data);
  EXPECT(x.read() == Values{5, 20, 45} && dx.read() == Values{10, 20, 30});
  EXPECT_OK(cudaStreamDestroy(stream));

  EXPECT(std::strstr(gradient.getCode(), "__global__"));
  EXPECT_ERROR("is a kernel", gradient.execute(out.data, in.data, 5, 3, dOut.data, dIn.data, dScale.data));
}

struct Line {
  double slope;
  int origin;
  float offset;
};

__global__ void evaluate(double *out, Line line) {
  out[threadIdx.x] = line.slope * (int(threadIdx.x) - line.origin) + line.offset;
}

struct View {
  double *out;
  const double *in;
  double scale;
};

__global__ void throughView(View view) {
  view.out[threadIdx.x] = view.scale * view.in[threadIdx.x] * view.in[threadIdx.x];
}

void structs() {
  Buffer out(4, 0), dOut(4, 1);
  OnDevice<Line> dLine(1, Line{});
  clad::gradient(evaluate).execute_kernel(1, 4, out.data, Line{2, 1, 3}, dOut.data, dLine.data);
  EXPECT(out.read() == Values{1, 3, 5, 7});
  EXPECT(dLine.read()[0].slope == 2 && dLine.read()[0].offset == 4);

  // The adjoint of a struct of pointers is in device memory, and points to
  // their adjoints.
  Buffer in({1, 2, 3}), squares(3, 0), dIn(3, 0), dSquares(3, 1);
  OnDevice<View> dView(1, View{dSquares.data, dIn.data, 0});
  clad::gradient(throughView).execute_kernel(1, 3, View{squares.data, in.data, 5}, dView.data);
  EXPECT(squares.read() == Values{5, 20, 45} && dSquares.read() == Values(3, 0));
  EXPECT(dIn.read() == Values{10, 20, 30} && dView.read()[0].scale == 14);
}

namespace fast {
__device__ double square(double x) {
  double y;
  asm("mul.f64 %0, %1, %1;" : "=d"(y) : "d"(x));
  return y;
}
} // namespace fast

namespace clad::custom_derivatives::fast {
__device__ void square_pullback(double x, double d_result, double *d_x) { *d_x += 2 * x * d_result; }
} // namespace clad::custom_derivatives::fast

CLAD_NONDIFFERENTIABLE __device__ double frozen(double x) { return x; }

__global__ void usesRule(double *x) {
  x[threadIdx.x] = fast::square(x[threadIdx.x]) * frozen(x[threadIdx.x]);
}

void rules() {
  Buffer x({1, 2, 3}), dx(3, 1);
  clad::gradient(usesRule).execute_kernel(1, 3, x.data, dx.data);
  EXPECT(x.read() == Values{1, 8, 27} && dx.read() == Values{2, 8, 18});
}

__global__ void noisy(double *x, int *launches) {
  printf("noisy %g\n", *x);
  atomicAdd(launches, 1);
  *x *= *x;
}

void twice(double *x, int *launches) {
  noisy<<<1, 1>>>(x, launches);
  noisy<<<1, 1>>>(x, launches);
}

void effects() {
  Buffer x(1, 2), dx(1, 1);
  OnDevice<int> launches(1, 0);
  // CHECK-NOT: noisy
  // CHECK: noisy 2
  // CHECK-NEXT: noisy 4
  clad::gradient(twice, "x").execute(x.data, launches.data, dx.data);
  EXPECT(x.read()[0] == 16 && dx.read()[0] == 32 && launches.read()[0] == 2);

  // CHECK-NEXT: noisy 16
  // CHECK-NOT: noisy
  clad::gradient(noisy, "x").execute_kernel(1, 1, x.data, launches.data, dx.data);
  EXPECT(dx.read()[0] == 1024 && launches.read()[0] == 3);
}

__host__ __device__ double power(double x, int n) {
  double y = 1;
  for (int i = 0; i < n; ++i)
    y *= x;
  return y;
}

__global__ void slopes(double *ofPower, double *ofLambda, double x, int n) {
  clad::gradient(power, "x").execute(x, n + int(threadIdx.x), ofPower + threadIdx.x);
  auto scaled = [n](double y) { return n * y * y; };
  clad::gradient(scaled).execute(x + threadIdx.x, ofLambda + threadIdx.x);
}

void insideKernels() {
  Buffer ofPower(2, 0), ofLambda(2, 0);
  slopes<<<1, 2>>>(ofPower.data, ofLambda.data, 2, 3);
  EXPECT(ofPower.read() == Values{12, 32} && ofLambda.read() == Values{12, 18});

  // With no launcher to give it a workspace, a long loop still fits.
  Buffer ofLongPower(1, 0);
  slopes<<<1, 1>>>(ofLongPower.data, ofLambda.data, 1, 5000);
  EXPECT(ofLongPower.read()[0] == 5000);

  // The host may make the same request.
  double dx = 0;
  EXPECT(clad::gradient(power, "x").execute(2, 3, &dx) == 8 && dx == 12);
}

int main() {
  scalars();
  structs();
  rules();
  effects();
  insideKernels();
  // CHECK: PASS
  return pass();
}
