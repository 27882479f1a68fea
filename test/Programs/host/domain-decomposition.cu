// Nonlinear diffusion on four slabs, dealt out to however many devices there
// are. Halos travel by peer copies, ordered by events alone.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// RUN: %run CUCLAD_SIM_DEVICES=2 CUCLAD_SIM_SEED=1 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_DEVICES=4 CUCLAD_SIM_SEED=2 %t | FileCheck %s
// RUN: %run CUCLAD_SIM_DEVICES=4 CUCLAD_MEMORY_BUDGET=1K %t | FileCheck %s
// CHECK: PASS

#include "check.h"

#include <utility>

#define CUDA_RT_CALL(call)                                                 \
  do {                                                                     \
    if (cudaError_t status = (call)) {                                     \
      std::fprintf(stderr, "%s: %s\n", #call, cudaGetErrorString(status)); \
      std::abort();                                                        \
    }                                                                      \
  } while (false)

constexpr int SLABS = 4, NX = 6, ROWS = 3, STEPS = 5;
constexpr size_t ROW_BYTES = NX * sizeof(double);

// Rows 0 and ROWS + 1 are halos.
__global__ void diffuse(double *__restrict__ next, const double *__restrict__ u,
                        double rate) {
  const int ix = threadIdx.x, iy = threadIdx.y + 1;
  const double centre = u[iy * NX + ix];
  const double sum = u[iy * NX + (ix + 1) % NX] +
                     u[iy * NX + (ix + NX - 1) % NX] + u[(iy - 1) * NX + ix] +
                     u[(iy + 1) * NX + ix];
  next[iy * NX + ix] = centre + rate * centre * (sum - 4 * centre);
}

class DeviceGuard {
public:
  explicit DeviceGuard(int device) {
    CUDA_RT_CALL(cudaGetDevice(&previous));
    CUDA_RT_CALL(cudaSetDevice(device));
  }
  DeviceGuard(const DeviceGuard &) = delete;
  ~DeviceGuard() { cudaSetDevice(previous); }

private:
  int previous;
};

struct Slab {
  int device = 0;
  double *u = nullptr, *next = nullptr;
  cudaStream_t stream = nullptr;
  cudaEvent_t pushed[2] = {};
};

void pushHalos(std::vector<Slab> &slabs, int s, int parity) {
  Slab &me = slabs[s];
  const Slab &above = slabs[(s + SLABS - 1) % SLABS];
  const Slab &below = slabs[(s + 1) % SLABS];
  CUDA_RT_CALL(cudaMemcpyPeerAsync(above.next + (ROWS + 1) * NX, above.device,
                                   me.next + NX, me.device, ROW_BYTES,
                                   me.stream));
  CUDA_RT_CALL(cudaMemcpyPeerAsync(below.next, below.device,
                                   me.next + ROWS * NX, me.device, ROW_BYTES,
                                   me.stream));
  CUDA_RT_CALL(cudaEventRecord(me.pushed[parity], me.stream));
}

double f(const double *x) {
  int devices = 0;
  CUDA_RT_CALL(cudaGetDeviceCount(&devices));
  std::vector<Slab> slabs(SLABS);
  for (int s = 0; s < SLABS; ++s) {
    Slab &slab = slabs[s];
    slab.device = s % devices;
    DeviceGuard guard(slab.device);
    CUDA_RT_CALL(cudaMalloc(&slab.u, (ROWS + 2) * ROW_BYTES));
    CUDA_RT_CALL(cudaMalloc(&slab.next, (ROWS + 2) * ROW_BYTES));
    CUDA_RT_CALL(
        cudaStreamCreateWithFlags(&slab.stream, cudaStreamNonBlocking));
    for (cudaEvent_t &event : slab.pushed)
      CUDA_RT_CALL(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  }

  // Step 0 uploads; the others compute.
  for (int step = 0; step <= STEPS; ++step) {
    for (int s = 0; s < SLABS; ++s) {
      Slab &slab = slabs[s];
      DeviceGuard guard(slab.device);
      if (step == 0) {
        CUDA_RT_CALL(cudaMemcpyAsync(slab.next + NX, x + 1 + s * ROWS * NX,
                                     ROWS * ROW_BYTES, cudaMemcpyHostToDevice,
                                     slab.stream));
      } else {
        for (int other : {s + SLABS - 1, s + 1})
          CUDA_RT_CALL(cudaStreamWaitEvent(
              slab.stream, slabs[other % SLABS].pushed[(step - 1) % 2]));
        diffuse<<<1, dim3(NX, ROWS), 0, slab.stream>>>(slab.next, slab.u,
                                                       0.1 * x[0]);
      }
      pushHalos(slabs, s, step % 2);
    }
    for (Slab &slab : slabs)
      std::swap(slab.u, slab.next);
  }

  double *field;
  CUDA_RT_CALL(
      cudaHostAlloc(&field, SLABS * ROWS * ROW_BYTES, cudaHostAllocPortable));
  double *cursor = field;
  for (const Slab &slab : slabs) {
    DeviceGuard guard(slab.device);
    CUDA_RT_CALL(cudaMemcpyAsync(cursor, slab.u + NX, ROWS * ROW_BYTES,
                                 cudaMemcpyDefault, slab.stream));
    cursor += ROWS * NX;
  }
  for (const Slab &slab : slabs)
    CUDA_RT_CALL(cudaStreamSynchronize(slab.stream));
  double sum = 0;
  for (int i = 0; i < SLABS * ROWS * NX; ++i)
    sum += std::pow(field[i], 3);

  CUDA_RT_CALL(cudaFreeHost(field));
  for (Slab &slab : slabs) {
    DeviceGuard guard(slab.device);
    for (cudaEvent_t event : slab.pushed)
      CUDA_RT_CALL(cudaEventDestroy(event));
    CUDA_RT_CALL(cudaStreamDestroy(slab.stream));
    CUDA_RT_CALL(cudaFree(slab.u));
    CUDA_RT_CALL(cudaFree(slab.next));
  }
  return sum;
}

int main() { return CHECK_HOST(f, SLABS * ROWS * NX + 1); }
