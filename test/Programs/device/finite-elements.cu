// The residual of neo-Hookean quadrilaterals: small matrix templates, a CRTP
// material, and an assembler that scatters in its destructor.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: PASS

#include "check.h"

template <int R, int C>
struct Matrix {
  double a[R][C] = {};
  __host__ __device__ double &operator()(int i, int j) { return a[i][j]; }
  __host__ __device__ const double &operator()(int i, int j) const {
    return a[i][j];
  }
  __host__ __device__ Matrix<C, R> transposed() const {
    Matrix<C, R> t;
    for (int i = 0; i < R; ++i)
      for (int j = 0; j < C; ++j)
        t(j, i) = a[i][j];
    return t;
  }
  template <int K>
  __host__ __device__ Matrix<R, K> operator*(const Matrix<C, K> &b) const {
    Matrix<R, K> c;
    for (int i = 0; i < R; ++i)
      for (int j = 0; j < K; ++j)
        for (int k = 0; k < C; ++k)
          c(i, j) += a[i][k] * b(k, j);
    return c;
  }
  __host__ __device__ void axpy(double s, const Matrix &b) {
    for (int i = 0; i < R; ++i)
      for (int j = 0; j < C; ++j)
        a[i][j] += s * b(i, j);
  }
};
using Tensor = Matrix<2, 2>;

template <class Derived>
struct Material {
  __device__ Tensor stress(const Tensor &f) const {
    double j = f(0, 0) * f(1, 1) - f(0, 1) * f(1, 0);
    Tensor inverseT{{{f(1, 1) / j, -f(1, 0) / j}, {-f(0, 1) / j, f(0, 0) / j}}};
    return static_cast<const Derived *>(this)->piola(f, inverseT, j);
  }
};

class NeoHookean : public Material<NeoHookean> {
  double mu, lambda;

public:
  __device__ NeoHookean(double young, double poisson)
      : mu(young / (2 * (1 + poisson))),
        lambda(2 * mu * poisson / (1 - 2 * poisson)) {}
  __device__ Tensor piola(const Tensor &f, const Tensor &inverseT,
                          double j) const {
    Tensor p;
    p.axpy(mu, f);
    p.axpy(lambda * log(j) - mu, inverseT);
    return p;
  }
};

class Assembler {
  double *global;
  const int (&nodes)[4];

public:
  Matrix<2, 4> local;
  __device__ Assembler(double *global, const int (&nodes)[4])
      : global(global), nodes(nodes) {}
  Assembler(const Assembler &) = delete;
  __device__ ~Assembler() {
    for (int a = 0; a < 4; ++a)
      for (int d = 0; d < 2; ++d)
        atomicAdd(global + 2 * nodes[a] + d, local(d, a));
  }
};

__constant__ double corner[4][2] = {{-1, -1}, {1, -1}, {1, 1}, {-1, 1}};

__global__ void residual(double *out, const double *in, int n) {
  int element = blockIdx.x * blockDim.x + threadIdx.x;
  if (element >= n * n)
    return;
  int first = element / n * (n + 1) + element % n;
  const int nodes[4] = {first, first + 1, first + n + 2, first + n + 1};
  Matrix<2, 4> u;
  for (int a = 0; a < 4; ++a)
    for (int d = 0; d < 2; ++d)
      u(d, a) = 0.2 * in[2 * nodes[a] + d];
  const NeoHookean material(in[2 * (n + 1) * (n + 1) + element], 0.3);

  Assembler assembler(out, nodes);
  for (int q = 0; q < 4; ++q) {
    double xi = corner[q][0] / sqrt(3.0), eta = corner[q][1] / sqrt(3.0);
    Matrix<4, 2> gradient;
    for (int a = 0; a < 4; ++a) {
      gradient(a, 0) = 0.5 * corner[a][0] * (1 + corner[a][1] * eta);
      gradient(a, 1) = 0.5 * corner[a][1] * (1 + corner[a][0] * xi);
    }
    Tensor f = u * gradient;
    ++f(0, 0);
    ++f(1, 1);
    assembler.local.axpy(0.25, material.stress(f) * gradient.transposed());
    if (element % 5 == 4 && q == 1)
      return; // A cut element has two points.
  }
}

int main() {
  const int n = 5, dofs = 2 * (n + 1) * (n + 1);
  return CHECK_KERNEL(residual, 2, 16, 0, dofs, dofs + n * n, n);
}
