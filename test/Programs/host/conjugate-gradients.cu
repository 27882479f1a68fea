// Preconditioned conjugate gradients: buffers in unique_ptr with a deleter, an
// error check that throws, dot products that steer the host, and a log.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: cg: converged
// CHECK: PASS

#include "check.h"

#include <iostream>
#include <memory>
#include <stdexcept>
#include <string>

#define CUDA_CHECK(call)                                               \
  do {                                                                 \
    cudaError_t status = (call);                                       \
    if (status != cudaSuccess)                                         \
      throw std::runtime_error(std::string(#call " failed at line ") + \
                               std::to_string(__LINE__) + ": " +       \
                               cudaGetErrorString(status));            \
  } while (0)

constexpr int N = 24, BLOCK = 32;

struct CudaDeleter {
  void operator()(void *p) const noexcept { cudaFree(p); }
};
template <class T>
using DevicePtr = std::unique_ptr<T[], CudaDeleter>;

template <class T>
DevicePtr<T> makeDevice(size_t count) {
  void *raw = nullptr;
  CUDA_CHECK(cudaMalloc(&raw, count * sizeof(T)));
  return DevicePtr<T>(static_cast<T *>(raw));
}

// y = (shift - d/dx k d/dx) v, where k has n + 1 faces.
__global__ void apply(double *y, const double *k, const double *v, double shift,
                      int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n)
    return;
  double left = i > 0 ? v[i - 1] : 0, right = i + 1 < n ? v[i + 1] : 0;
  y[i] = shift * v[i] + k[i] * (v[i] - left) + k[i + 1] * (v[i] - right);
}

__global__ void jacobi(double *z, const double *k, const double *r,
                       double shift, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n)
    z[i] = r[i] / (shift + k[i] + k[i + 1]);
}

__global__ void axpby(double *y, double a, const double *x, double b, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n)
    y[i] = a * x[i] + b * y[i];
}

__global__ void dotKernel(double *sum, const double *a, const double *b,
                          int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n)
    atomicAdd(sum, a[i] * b[i]);
}

struct Options {
  std::string name = "cg";
  double tolerance = 1e-13;
  int maxIterations = 60;
};

struct Report {
  int iterations;
  double residual;
  bool converged;
};

class Cg {
public:
  explicit Cg(int n)
      : n(n), grid((n + BLOCK - 1) / BLOCK), r(makeDevice<double>(n)),
        z(makeDevice<double>(n)), p(makeDevice<double>(n)),
        q(makeDevice<double>(n)), scalar(makeDevice<double>(1)) {}

  double dot(const double *a, const double *b) {
    CUDA_CHECK(cudaMemset(scalar.get(), 0, sizeof(double)));
    dotKernel<<<grid, BLOCK>>>(scalar.get(), a, b, n);
    CUDA_CHECK(cudaGetLastError());
    double result;
    CUDA_CHECK(cudaMemcpy(&result, scalar.get(), sizeof result,
                          cudaMemcpyDeviceToHost));
    return result;
  }

  Report solve(double *u, const double *k, double shift, const double *b,
               const Options &options) {
    const size_t bytes = n * sizeof(double);
    CUDA_CHECK(cudaMemset(u, 0, bytes));
    CUDA_CHECK(cudaMemcpy(r.get(), b, bytes, cudaMemcpyDeviceToDevice));
    jacobi<<<grid, BLOCK>>>(z.get(), k, r.get(), shift, n);
    CUDA_CHECK(cudaMemcpy(p.get(), z.get(), bytes, cudaMemcpyDeviceToDevice));
    double rz = dot(r.get(), z.get());
    for (int it = 1; it <= options.maxIterations; ++it) {
      apply<<<grid, BLOCK>>>(q.get(), k, p.get(), shift, n);
      const double curvature = dot(p.get(), q.get());
      if (curvature <= 0)
        throw std::domain_error(options.name + ": the matrix is indefinite");
      const double alpha = rz / curvature;
      axpby<<<grid, BLOCK>>>(u, alpha, p.get(), 1, n);
      axpby<<<grid, BLOCK>>>(r.get(), -alpha, q.get(), 1, n);
      jacobi<<<grid, BLOCK>>>(z.get(), k, r.get(), shift, n);
      const double next = dot(r.get(), z.get());
      if (std::sqrt(next) < options.tolerance)
        return {it, std::sqrt(next), true};
      axpby<<<grid, BLOCK>>>(p.get(), 1, z.get(), next / rz, n);
      rz = next;
    }
    return {options.maxIterations, std::sqrt(rz), false};
  }

private:
  int n, grid;
  DevicePtr<double> r, z, p, q, scalar;
};

double f(const double *x) {
  auto k = makeDevice<double>(N + 1), b = makeDevice<double>(N),
       u = makeDevice<double>(N);
  CUDA_CHECK(
      cudaMemcpy(k.get(), x + 1, (N + 1) * sizeof(double), cudaMemcpyDefault));
  CUDA_CHECK(
      cudaMemcpy(b.get(), x + N + 2, N * sizeof(double), cudaMemcpyDefault));
  Cg cg(N);
  const Options options;
  const Report report = cg.solve(u.get(), k.get(), 8 * x[0], b.get(), options);
  b.reset();
  std::cout << options.name << ": "
            << (report.converged ? "converged" : "stalled") << " after "
            << report.iterations << " iterations, residual " << report.residual
            << std::endl;
  return cg.dot(u.get(), u.get());
}

int main() { return CHECK_HOST(f, 2 * N + 2); }
