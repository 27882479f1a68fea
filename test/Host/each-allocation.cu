// Each allocation of a gradient call fails in turn, on the device and on the
// host. The call throws, nothing leaks, and the next call is right.

// RUN: %build-sim %s -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=free,--wrap=_Znwm,--wrap=_ZdlPv,--wrap=_ZdlPvm,--wrap=_Znam,--wrap=_ZdaPv -o %t
// RUN: sh -c 'for n in $(seq 200); do %run-sim CUCLAD_SIM_FAIL_ALLOC=$n %t || break; done' \
// RUN:   | FileCheck %s --check-prefix=DEVICE --implicit-check-not=FAIL
// DEVICE-DAG: each-allocation.cu:{{[0-9]+}}: {{.*}} a shadow: out of memory
// DEVICE-DAG: each-allocation.cu:{{[0-9]+}}: {{.*}} a snapshot: out of memory
// DEVICE: no allocation failed
// RUN: %run-sim %t host | FileCheck %s --check-prefix=HOST
// HOST: out of host memory
// HOST: no allocation failed

#include "check.h"

#include <stdexcept>

// The run time is linked statically, so the linker can put these in its way.
static volatile long countdown, live;

// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" {
void *__real_malloc(size_t), *__real_calloc(size_t, size_t), *__real_realloc(void *, size_t);
void __real_free(void *);

void *__wrap_malloc(size_t bytes) { return --countdown ? ++live, __real_malloc(bytes) : nullptr; }
void *__wrap_calloc(size_t n, size_t size) { return --countdown ? ++live, __real_calloc(n, size) : nullptr; }
void *__wrap_realloc(void *old, size_t bytes) { return --countdown ? live += !old, __real_realloc(old, bytes) : nullptr; }
void __wrap_free(void *memory) { live -= memory != nullptr, __real_free(memory); }

// operator new and operator delete.
void *__real__Znwm(size_t);
void __real__ZdlPv(void *);
void *__wrap__Znwm(size_t bytes) { return --countdown ? ++live, __real__Znwm(bytes) : throw std::bad_alloc(); }
void __wrap__ZdlPv(void *memory) { live -= memory != nullptr, __real__ZdlPv(memory); }
void *__wrap__Znam(size_t bytes) { return __wrap__Znwm(bytes); }
void __wrap__ZdaPv(void *memory) { __wrap__ZdlPv(memory); }
void __wrap__ZdlPvm(void *memory, size_t) { __wrap__ZdlPv(memory); }
}
// NOLINTEND(bugprone-reserved-identifier)

constexpr int N = 32;

__global__ void twist(double *u, double rate) { u[threadIdx.x] += rate * sin(u[threadIdx.x]); }

double f(const double *x) {
  std::vector<double> y(N);
  double *u, sum = 1;
  if (cudaMalloc(&u, N * sizeof(double)) != cudaSuccess)
    throw std::runtime_error("its own allocation failed");
  cudaMemcpy(u, x, N * sizeof(double), cudaMemcpyHostToDevice);
  for (int step = 0; step < 7; ++step) {
    twist<<<1, N>>>(u, x[step] / 9);
    if (step == 4)
      cudaMemcpy(u + 3, x, sizeof(double), cudaMemcpyHostToDevice);
  }
  cudaMemcpy(y.data(), u, N * sizeof(double), cudaMemcpyDeviceToHost);
  cudaFree(u);
  for (double each : y)
    sum = sin(sum) + each * each;
  return sum;
}

std::pair<long, size_t> held() {
  clad::release_memory();
  size_t free, total;
  cudaMemGetInfo(&free, &total);
  return {long(live), total - free};
}

const auto gradient = clad::gradient(f);
const check::Values x = check::uniform(N, 0.5, 1.5, 1);

bool fails(long hostAllocation) {
  check::Values dx(N);
  const auto before = held();
  bool failed = false;
  try {
    countdown = hostAllocation;
    gradient.execute(x.data(), dx.data());
    std::puts("no allocation failed");
  } catch (const std::exception &error) {
    std::puts(error.what());
    failed = true;
  }
  countdown = 0;
  cudaGetLastError();
  if (held() != before)
    check::fail("memory leaked");
  if (!failed && !hostAllocation)
    return false;
  dx.assign(N, 0);
  gradient.execute(x.data(), dx.data());
  check::compare<double>([](const check::Values &at) { return f(at.data()); }, x, &dx);
  return failed;
}

int main(int count, char **) {
  // Small, so that failures fall within replays too.
  clad::set_memory_budget(4 * N * sizeof(double));
  if (count == 1)
    return !fails(0);
  // The first call makes what lasts for the whole process.
  gradient.execute(x.data(), check::Values(N).data());
  for (long n = 1; n < 2000 && fails(n);)
    ++n;
}
