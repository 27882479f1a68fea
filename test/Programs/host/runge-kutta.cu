// Runge-Kutta on Lorenz 96, from a Butcher tableau: a growing vector of movable
// device buffers, std::array, device lambdas and the standard algorithms.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// RUN: %run CUCLAD_MEMORY_BUDGET=2K %t | FileCheck %s
// CHECK: PASS

#include "check.h"

#include <array>
#include <numeric>
#include <stdexcept>
#include <utility>

constexpr int N = 20;

struct CudaError : std::runtime_error {
  explicit CudaError(cudaError_t code)
      : std::runtime_error(cudaGetErrorName(code)) {}
};

inline void throwOnError(cudaError_t code) {
  if (code != cudaSuccess)
    throw CudaError(code);
}

class Vector {
public:
  Vector() = default;
  explicit Vector(int size) : size_(size) {
    throwOnError(cudaMalloc(&data_, bytes()));
  }
  Vector(const double *host, int size) : Vector(size) {
    throwOnError(cudaMemcpy(data_, host, bytes(), cudaMemcpyHostToDevice));
  }
  Vector(const Vector &other) : Vector(other.size_) {
    throwOnError(
        cudaMemcpy(data_, other.data_, bytes(), cudaMemcpyDeviceToDevice));
  }
  Vector(Vector &&other) noexcept
      : data_(std::exchange(other.data_, nullptr)),
        size_(std::exchange(other.size_, 0)) {}
  Vector &operator=(Vector other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    return *this;
  }
  ~Vector() {
    if (data_)
      cudaFree(data_);
  }

  double *data() { return data_; }
  const double *data() const { return data_; }
  int size() const { return size_; }
  std::vector<double> toHost() const {
    std::vector<double> host;
    host.resize(size_);
    throwOnError(
        cudaMemcpy(host.data(), data_, bytes(), cudaMemcpyDeviceToHost));
    return host;
  }

private:
  size_t bytes() const { return size_ * sizeof(double); }
  double *data_ = nullptr;
  int size_ = 0;
};

template <class Body>
__global__ void forEachKernel(int n, Body body) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n;
       i += gridDim.x * blockDim.x)
    body(i);
}

template <class Body>
void forEach(int n, Body body) {
  forEachKernel<<<(n + 31) / 32, 32>>>(n, body);
  throwOnError(cudaGetLastError());
}

void addScaled(Vector &y, double a, const Vector &x) {
  double *out = y.data();
  const double *in = x.data();
  forEach(y.size(), [=] __device__(int i) { out[i] += a * in[i]; });
}

struct Lorenz96 {
  double forcing;
  Vector operator()(const Vector &state) const {
    const int n = state.size();
    Vector rate(n);
    forEach(n, [out = rate.data(), u = state.data(), n,
                force = forcing] __device__(int i) {
      out[i] = (u[(i + 1) % n] - u[(i + n - 2) % n]) * u[(i + n - 1) % n] -
               u[i] + force;
    });
    return rate;
  }
};

template <size_t Stages>
struct Tableau {
  std::array<std::array<double, Stages>, Stages> a;
  std::array<double, Stages> b;
};

constexpr Tableau<4> classic{{{{}, {0.5}, {0, 0.5}, {0, 0, 1}}},
                             {1. / 6, 1. / 3, 1. / 3, 1. / 6}};

template <class System, size_t Stages>
Vector step(const System &system, const Tableau<Stages> &method,
            const Vector &y, double dt) {
  std::vector<Vector> k;
  for (size_t s = 0; s < Stages; ++s) {
    Vector trial = y;
    for (size_t j = 0; j < s; ++j) {
      if (method.a[s][j] == 0)
        continue;
      addScaled(trial, dt * method.a[s][j], k[j]);
    }
    k.push_back(system(trial));
  }
  Vector next = y;
  for (size_t s = 0; s < Stages; ++s)
    addScaled(next, dt * method.b[s], k[s]);
  return next;
}

double f(const double *x) {
  const Lorenz96 system{8 * x[0]};
  const double dt = 0.05 * x[1];
  std::vector<Vector> trajectory;
  trajectory.emplace_back(x + 2, N);
  for (int t = 0; t < 4; ++t)
    trajectory.push_back(step(system, classic, trajectory.back(), dt));

  std::vector<double> energies;
  for (const Vector &state : trajectory) {
    const std::vector<double> u = state.toHost();
    energies.push_back(std::inner_product(u.begin(), u.end(), u.begin(), 0.0));
  }
  return std::accumulate(energies.begin(), energies.end(), 0.0) /
         energies.size();
}

int main() { return CHECK_HOST(f, N + 2); }
