// What the function gives up lasts until the reverse sweep has used it, though the
// function may take it again, and is gone when the call returns.

// RUN: %build %s -o %t
// RUN: %run CUCLAD_SIM_DEVICES=2 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_DEVICES=2 CUCLAD_SIM_SEED=3 CUCLAD_MEMORY_BUDGET=1K %t | FileCheck %s
// CHECK-COUNT-10: PASS

#include "state.h"

#include <stdexcept>

constexpr size_t Bytes = N * sizeof(double);
constexpr int Steps = 12;

void expect(cudaError_t status, cudaError_t wanted = cudaSuccess) {
  if (status != wanted || cudaGetLastError() != wanted)
    check::fail(cudaGetErrorName(status));
}

bool isRegistered(const void *p) {
  cudaPointerAttributes about{};
  cudaPointerGetAttributes(&about, p);
  return about.type == cudaMemoryTypeHost;
}

__global__ void weigh(double *v, const double *w) { v[threadIdx.x] += 0.1 * sin(v[threadIdx.x] * w[threadIdx.x]); }

alignas(4096) double weights[1024];

// The range changes, and so do its contents while it is not registered.
double registersEachStep(const double *x) {
  double *state = upload(x), *mapped;
  for (int step = 0; step < Steps; ++step) {
    for (int i = 0; i < N; ++i)
      weights[i] = 1 + 0.01 * i + 0.05 * step;
    expect(cudaHostRegister(weights, 4096 << step % 2, cudaHostRegisterMapped));
    cudaHostGetDevicePointer(&mapped, weights, 0);
    weigh<<<1, N>>>(state, mapped);
    cudaDeviceSynchronize();
    expect(cudaHostUnregister(weights));
    expect(cudaHostUnregister(weights), cudaErrorHostMemoryNotRegistered);
  }
  return sumAndFree(state);
}

struct Registration {
  void *memory;
  Registration(void *p, size_t bytes) : memory(p) { expect(cudaHostRegister(p, bytes, cudaHostRegisterDefault)); }
  ~Registration() { cudaHostUnregister(memory); }
};

// The memory is freed as soon as it is unregistered.
double registersVectors(const double *x) {
  double *state = upload(x), *forcing = upload(x);
  for (int step = 0; step < Steps; ++step) {
    std::vector<double> constants(N, 1 + 0.05 * step), varied(x, x + N);
    const Registration first(constants.data(), Bytes), second(varied.data(), Bytes);
    cudaMemcpyAsync(forcing, varied.data(), Bytes, cudaMemcpyHostToDevice);
    weigh<<<1, N>>>(state, forcing);
    weigh<<<1, N>>>(state, constants.data());
    weigh<<<1, N>>>(state, varied.data());
    cudaDeviceSynchronize();
  }
  cudaFree(forcing);
  return sumAndFree(state);
}

// Replays may need what the caller registered.
double unregistersAtTheEnd(const double *x) {
  double *state = upload(x);
  for (int step = 0; step < Steps; ++step)
    weigh<<<1, N>>>(state, weights);
  cudaDeviceSynchronize();
  expect(cudaHostUnregister(weights));
  return sumAndFree(state);
}

void registersFirst() {
  const check::Values x = check::uniform(N, 0.5, 1.5, 1);
  check::Values d_x(N);
  auto pin = [] { expect(cudaHostRegister(weights, sizeof(weights), cudaHostRegisterMapped)); };
  pin();
  clad::gradient(unregistersAtTheEnd).execute(x.data(), d_x.data());
  check::compare<double>([&](const check::Values &at) { return pin(), unregistersAtTheEnd(at.data()); }, x, &d_x);
}

__constant__ const double *farWeights;
__global__ void weighFar(double *v) { v[threadIdx.x] = sin(v[threadIdx.x] * farWeights[threadIdx.x]); }

// No snapshot can stand in for memory that is not among the arguments.
double registersBehindAPointer(const double *x) {
  double *state = upload(x);
  for (int step = 0; step < 2; ++step) {
    expect(cudaHostRegister(weights, sizeof(weights), cudaHostRegisterMapped));
    weighFar<<<1, N>>>(state);
    cudaDeviceSynchronize();
    expect(cudaHostUnregister(weights));
  }
  return sumAndFree(state);
}

cudaStream_t lastStream;

struct Stream {
  cudaStream_t handle;
  Stream() { cudaStreamCreate(&handle); }
  ~Stream() { cudaStreamDestroy(handle); }
};

double throwsWhileRegistered(const double *x, bool fails) {
  const Stream stream;
  lastStream = stream.handle;
  const Registration held(weights, sizeof(weights));
  double *state = upload(x);
  weigh<<<1, N>>>(state, weights);
  if (fails)
    throw std::runtime_error("diverged");
  return sumAndFree(state);
}

int peer = 0;

double togglesPeerAccess(const double *x) {
  cudaSetDevice(peer);
  double *far = upload(x);
  cudaDeviceSynchronize();
  cudaSetDevice(0);
  double *state = upload(x);
  for (int step = 0; step < Steps; ++step) {
    if (peer) {
      expect(cudaDeviceDisablePeerAccess(peer), cudaErrorPeerAccessNotEnabled);
      expect(cudaDeviceEnablePeerAccess(peer, 0));
      expect(cudaDeviceEnablePeerAccess(peer, 0), cudaErrorPeerAccessAlreadyEnabled);
    }
    weigh<<<1, N>>>(state, far);
    cudaDeviceSynchronize();
    if (peer)
      expect(cudaDeviceDisablePeerAccess(peer));
  }
  cudaFree(far);
  return sumAndFree(state);
}

__global__ void fill(double *v) { v[threadIdx.x] = 1; }

// The pool has room for one buffer. What is left in its adjoint at each
// allocation belongs to constants, and not to the trip before.
double reusesASmallPool(const double *x) {
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location.type = cudaMemLocationTypeDevice;
  properties.maxSize = 2 << 20;
  cudaMemPool_t pool;
  expect(cudaMemPoolCreate(&pool, &properties));
  double *state = upload(x);
  for (int step = 0; step < 3; ++step) {
    double *scratch;
    expect(cudaMallocAsync(&scratch, 1100 << 10, pool, nullptr));
    fill<<<1, N>>>(scratch);
    weigh<<<1, N>>>(scratch, state);
    weigh<<<1, N>>>(state, scratch);
    cudaFreeAsync(scratch, nullptr);
  }
  expect(cudaMemPoolDestroy(pool));
  return sumAndFree(state);
}

// Each stream is destroyed long before its pullback, and all read one buffer.
double makesAStreamEachStep(const double *x) {
  double *state = upload(x), *by = upload(x);
  cudaDeviceSynchronize();
  for (int step = 0; step < 50; ++step) {
    cudaStream_t stream;
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    weigh<<<1, N, 0, stream>>>(state, by);
    cudaStreamSynchronize(stream);
    cudaStreamDestroy(stream);
  }
  cudaFree(by);
  return sumAndFree(state);
}

// The pool is on the other device, and must outlast the frees.
double destroysItsPool(const double *x) {
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location = {cudaMemLocationTypeDevice, peer};
  cudaMemPool_t pool;
  expect(cudaMemPoolCreate(&pool, &properties));
  const cudaMemAccessDesc access = {{cudaMemLocationTypeDevice, 0}, cudaMemAccessFlagsProtReadWrite};
  expect(cudaMemPoolSetAccess(pool, &access, 1));
  double *state = upload(x), *copy;
  expect(cudaMallocFromPoolAsync(&copy, Bytes, pool, nullptr));
  cudaMemcpyAsync(copy, x, Bytes, cudaMemcpyHostToDevice);
  weigh<<<1, N>>>(state, copy);
  cudaFreeAsync(copy, nullptr);
  expect(cudaMemPoolDestroy(pool));
  return sumAndFree(state);
}

double timed(double x, cudaEvent_t mark) {
  cudaEventRecord(mark);
  return 2 * x;
}

namespace clad::custom_derivatives {
void timed_pullback(double, cudaEvent_t mark, double d_result, double *d_x, cudaEvent_t *) {
  expect(cudaEventRecord(mark));
  *d_x += 2 * d_result;
}
} // namespace clad::custom_derivatives

double destroysAnEvent(const double *x) {
  cudaEvent_t mark;
  cudaEventCreate(&mark);
  const double result = timed(x[0], mark);
  expect(cudaEventDestroy(mark));
  return result;
}

int main() {
  int devices = 0;
  cudaGetDeviceCount(&devices);
  if (devices > 1)
    cudaDeviceCanAccessPeer(&peer, 0, 1);
  const double *address = weights;
  cudaMemcpyToSymbol(farWeights, &address, sizeof(address));

  CHECK_HOST(registersEachStep, N);
  CHECK_HOST(registersVectors, N);
  registersFirst();
  CHECK_HOST(registersBehindAPointer, N);
  CHECK_HOST(togglesPeerAccess, N);
  CHECK_HOST(reusesASmallPool, N);
  CHECK_HOST(makesAStreamEachStep, N);
  CHECK_HOST(destroysItsPool, N);
  CHECK_HOST(destroysAnEvent, N);
  try {
    double x[N] = {}, d_x[N] = {};
    clad::gradient(throwsWhileRegistered, "x").execute(x, true, d_x);
  } catch (const std::runtime_error &) {
#ifdef CUCLAD_SIMULATOR
    expect(cudaStreamQuery(lastStream), cudaErrorInvalidResourceHandle);
#endif
    std::puts(isRegistered(weights) ? "FAIL still registered" : "PASS");
  }
}
