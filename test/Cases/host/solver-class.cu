// An RAII buffer template and a solver class whose member functions copy and
// launch.

// RUN: %build %s -o %t
// RUN: %run CUCLAD_SIM_SEED=1 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=2 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=3 %t | FileCheck %s
// CHECK: PASS

#include "check.h"

#include <utility>

constexpr int N = 72;

template <class T>
class DeviceBuffer {
public:
  explicit DeviceBuffer(size_t size) : size_(size) {
    cudaMalloc(&data_, size * sizeof(T));
  }
  ~DeviceBuffer() { cudaFree(data_); }
  DeviceBuffer(const DeviceBuffer &) = delete;
  DeviceBuffer &operator=(const DeviceBuffer &) = delete;

  T *data() { return data_; }
  void upload(const T *host) {
    cudaMemcpy(data_, host, size_ * sizeof(T), cudaMemcpyHostToDevice);
  }
  std::vector<T> download() const {
    std::vector<T> host(size_);
    cudaMemcpy(host.data(), data_, size_ * sizeof(T), cudaMemcpyDeviceToHost);
    return host;
  }
  void swap(DeviceBuffer &other) {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
  }

private:
  T *data_ = nullptr;
  size_t size_;
};

__global__ void react_diffuse(double *next, const double *u, double rate,
                              double dt, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n)
    return;
  double laplacian = u[max(i - 1, 0)] - 2 * u[i] + u[min(i + 1, n - 1)];
  next[i] = u[i] + dt * (laplacian + rate * u[i] * (1 - u[i]));
}

class FisherSolver {
public:
  FisherSolver(int n, double rate) : n_(n), rate_(rate), u_(n), next_(n) {}

  void setState(const double *u) { u_.upload(u); }
  void step(double dt) {
    react_diffuse<<<(n_ + 31) / 32, 32>>>(next_.data(), u_.data(), rate_, dt,
                                          n_);
    u_.swap(next_);
  }
  double energy() const {
    double sum = 0;
    for (double value : u_.download())
      sum += value * value;
    return sum;
  }

private:
  int n_;
  double rate_;
  DeviceBuffer<double> u_, next_;
};

double f(const double *x) {
  FisherSolver solver(N, x[0]);
  solver.setState(x + 1);
  for (int step = 0; step < 7; ++step)
    solver.step(0.1);
  return solver.energy();
}

int main() { return CHECK_HOST(f, N + 1); }
