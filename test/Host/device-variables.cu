// A device variable may change by ways that do not name it in the function. The
// gradient is then right, or throws.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s --implicit-check-not=FAIL

#include "state.h"

#include <functional>

__constant__ double gain;
__device__ double offset = 1;

__global__ void amplify(double *v) { v[threadIdx.x] = sin(v[threadIdx.x] * gain); }
__global__ void shift(double *v) { v[threadIdx.x] = sin(v[threadIdx.x] * offset); }
__global__ void restart() { offset = 1; }
__global__ void advance() { offset += 0.3; }

void setGain(double value) { cudaMemcpyToSymbol(gain, &value, sizeof(value)); }

struct Schedule {
  virtual ~Schedule() = default;
  virtual void set(double value) const = 0;
};
struct Linear : Schedule {
  void set(double value) const override { setGain(value); }
};

const Schedule *schedule;
void (*pointer)(double);
std::function<void(double)> *function;

template <class T>
void put(T &variable, T value) { cudaMemcpyToSymbol(variable, &value, sizeof(value)); }

template <int Way>
double setsIndirectly(const double *x) {
  double *state = upload(x);
  for (int step = 0; step < 3; ++step) {
    const double value = 1 + 0.2 * step;
    if constexpr (Way == 0)
      schedule->set(value);
    else if constexpr (Way == 1)
      pointer(value);
    else if constexpr (Way == 2)
      (*function)(value);
    else
      put(gain, value);
    amplify<<<1, N>>>(state);
  }
  return sumAndFree(state);
}

template <class Kernel>
void launch(Kernel kernel) { kernel<<<1, 1>>>(); }

double launchesByPointer(const double *x) {
  double *state = upload(x);
  launch(restart);
  for (int step = 0; step < 3; ++step) {
    launch(advance);
    shift<<<1, N>>>(state);
  }
  return sumAndFree(state);
}

template <class... Parameters, class... Arguments>
void launchAll(void (*kernel)(Parameters...), Arguments... arguments) { kernel<<<1, N>>>(arguments...); }

double choosesAKernel(const double *x) {
  double *state = upload(x);
  cudaMemcpyToSymbol(gain, x, sizeof(double));
  for (int step = 0; step < 3; ++step)
    launchAll(step % 2 ? shift : amplify, state);
  return sumAndFree(state);
}

double *address;

double writesByAddress(const double *x) {
  double *state = upload(x);
  cudaMemcpy(address, x, sizeof(double), cudaMemcpyHostToDevice);
  shift<<<1, N>>>(state);
  return sumAndFree(state);
}

double overwritesByAddress(const double *x) {
  double *state = upload(x);
  shift<<<1, N>>>(state);
  cudaMemset(address, 0, sizeof(double));
  return sumAndFree(state);
}

template <class Gradient>
void attempt(double (*f)(const double *), Gradient gradient) {
  try {
    check::host(f, N, gradient);
  } catch (const clad::Error &error) {
    std::puts(error.what());
  }
}

void attemptAddresses() {
  attempt(writesByAddress, clad::gradient(writesByAddress));
  attempt(overwritesByAddress, clad::gradient(overwritesByAddress));
}

int main() {
  const Linear linear;
  std::function<void(double)> setter = setGain;
  schedule = &linear, pointer = setGain, function = &setter;

  // CHECK-COUNT-8: PASS
  CHECK_HOST(setsIndirectly<0>, N);
  CHECK_HOST(setsIndirectly<1>, N);
  CHECK_HOST(setsIndirectly<2>, N);
  CHECK_HOST(setsIndirectly<3>, N);
  CHECK_HOST(launchesByPointer, N);
  CHECK_HOST(choosesAKernel, N);
  cudaMalloc(&address, sizeof(double));
  attemptAddresses();
  cudaFree(address);

  // CHECK-COUNT-2: 'address' is also reached under another name
  cudaGetSymbolAddress(reinterpret_cast<void **>(&address), offset);
  attemptAddresses();
}
