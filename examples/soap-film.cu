// Finds the soap film that spans a bent wire, by Newton's method.
//
// The film is the surface of least area. Each Newton step solves H p = -g by
// conjugate gradients, which needs only products with the Hessian. clad::hvp
// gives those from area(), which is ordinary CUDA.
//
// The wire lies on Scherk's surface, z = log(cos y / cos x), so the answer is
// known.

#include "clad/Differentiator/Differentiator.h"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <numeric>
#include <vector>

using Vector = std::vector<double>;

// The grid has SIDE x SIDE points on [-1, 1] x [-1, 1].
constexpr int SIDE = 13, POINTS = SIDE * SIDE;
constexpr double SPACING = 2.0 / (SIDE - 1);

__host__ __device__ double scherk(int i, int j) {
  return log(cos(i * SPACING - 1) / cos(j * SPACING - 1));
}

// The film's height, which at the edge is the wire's.
__device__ double height(const double *z, int i, int j) {
  bool onWire = i == 0 || j == 0 || i == SIDE - 1 || j == SIDE - 1;
  return onWire ? scherk(i, j) : z[i * SIDE + j];
}

// A right triangle that rises by a and b along its short sides.
__device__ double triangle(double a, double b) {
  return SPACING / 2 * sqrt(SPACING * SPACING + a * a + b * b);
}

__global__ void add_cells(double *total, const double *z) {
  int i = blockIdx.x, j = threadIdx.x;
  double near = height(z, i, j), far = height(z, i + 1, j + 1);
  double left = height(z, i + 1, j), right = height(z, i, j + 1);
  atomicAdd(total, triangle(left - near, right - near) +
                       triangle(left - far, right - far));
}

double area(const double *heights) {
  double *z, *total, sum;
  cudaMalloc(&z, POINTS * sizeof(double));
  cudaMalloc(&total, sizeof(double));
  cudaMemcpy(z, heights, POINTS * sizeof(double), cudaMemcpyHostToDevice);
  cudaMemset(total, 0, sizeof(double));
  add_cells<<<SIDE - 1, SIDE - 1>>>(total, z);
  cudaMemcpy(&sum, total, sizeof(double), cudaMemcpyDeviceToHost);
  cudaFree(z);
  cudaFree(total);
  return sum;
}

double dot(const Vector &a, const Vector &b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

// a + factor * b
Vector plus(Vector a, double factor, const Vector &b) {
  for (int k = 0; k < POINTS; ++k)
    a[k] += factor * b[k];
  return a;
}

// Solves H p = -gradient, more closely as the gradient shrinks.
Vector newton_step(const Vector &z, const Vector &gradient) {
  auto hvp = clad::hvp(area);
  Vector step(POINTS), residual = plus(step, -1, gradient), along = residual;
  double square = dot(residual, residual);
  const double enough = square * std::min(0.01, square);
  for (int k = 0; k < POINTS && square > enough; ++k) {
    Vector unused(POINTS), product(POINTS); // The results are added to these.
    hvp.execute(z.data(), along.data(), unused.data(), product.data());
    const double length = square / dot(along, product), before = square;
    step = plus(step, length, along);
    residual = plus(residual, -length, product);
    square = dot(residual, residual);
    along = plus(residual, square / before, along);
  }
  return step;
}

int main() {
  Vector z(POINTS);
  bool converged = false;
  for (int iteration = 0; iteration < 30; ++iteration) {
    Vector gradient(POINTS);
    const double now = clad::gradient(area).execute(z.data(), gradient.data());
    const double norm = std::sqrt(dot(gradient, gradient));
    std::printf("step %2d  area %.9f  gradient %.1e\n", iteration, now, norm);
    converged = norm < 1e-6;
    if (converged)
      break;
    // Far from the answer, a whole step overshoots.
    const Vector step = newton_step(z, gradient);
    double length = 1;
    while (length > 1e-3 && area(plus(z, length, step).data()) > now)
      length /= 2;
    z = plus(z, length, step);
  }

  double error = 0;
  for (int i = 1; i < SIDE - 1; ++i)
    for (int j = 1; j < SIDE - 1; ++j)
      error = std::max(error, std::fabs(z[i * SIDE + j] - scherk(i, j)));
  std::printf("\nThe film is within %.4f of Scherk's surface.\n", error);
  return converged && error < 0.01 ? 0 : 1;
}
