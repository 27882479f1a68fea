// Upwind advection in a periodic box. Ghost layers are filled by 3D copies
// within one pitched volume, and a slice is read back by a 2D copy.

// RUN: %build %s -o %t
// RUN: %run %t | FileCheck %s
// RUN: %run CUCLAD_SIM_SEED=3 CUCLAD_MEMORY_BUDGET=64K %t | FileCheck %s
// CHECK: PASS

#include "check.h"

#include <array>
#include <stdexcept>
#include <utility>

using Index = std::array<size_t, 3>;
constexpr size_t NX = 5, NY = 4, NZ = 3;

static void ok(cudaError_t code, const char *what) {
  if (code != cudaSuccess)
    throw std::runtime_error(what);
}

__device__ double &cell(const cudaPitchedPtr &volume, int i, int j, int k) {
  char *slice = static_cast<char *>(volume.ptr) + k * volume.pitch * volume.ysize;
  return reinterpret_cast<double *>(slice + j * volume.pitch)[i];
}

__global__ void advect(cudaPitchedPtr out, cudaPitchedPtr in, double3 wind) {
  const int i = threadIdx.x + 1, j = threadIdx.y + 1, k = blockIdx.x + 1;
  const double c = cell(in, i, j, k);
  cell(out, i, j, k) = c - wind.x * c * (c - cell(in, i - 1, j, k)) -
                       wind.y * (c - cell(in, i, j - 1, k)) -
                       wind.z * (c - cell(in, i, j, k - 1));
}

// One ghost layer lies on the low side of each axis.
class Field {
public:
  Field(const Index &size, cudaStream_t stream) : size(size), stream(stream) {
    const cudaExtent extent = extentOf({size[0] + 1, size[1] + 1, size[2] + 1});
    ok(cudaMalloc3D(&volume, extent), "cudaMalloc3D");
    ok(cudaMemset3DAsync(volume, 0, extent, stream), "cudaMemset3DAsync");
  }
  Field(const Field &) = delete;
  ~Field() { cudaFree(volume.ptr); }

  void upload(const double *host) {
    cudaMemcpy3DParms copy = {};
    copy.srcPtr = make_cudaPitchedPtr(const_cast<double *>(host),
                                      size[0] * sizeof(double), size[0], size[1]);
    copy.dstPtr = volume;
    copy.dstPos = positionOf({1, 1, 1});
    copy.extent = extentOf(size);
    copy.kind = cudaMemcpyHostToDevice;
    ok(cudaMemcpy3D(&copy), "upload");
  }

  void wrap(int axis) {
    Index from{1, 1, 1}, to = from, face = size;
    from[axis] = size[axis];
    to[axis] = 0;
    face[axis] = 1;
    cudaMemcpy3DParms copy = {};
    copy.srcPtr = copy.dstPtr = volume;
    copy.srcPos = positionOf(from);
    copy.dstPos = positionOf(to);
    copy.extent = extentOf(face);
    copy.kind = cudaMemcpyDeviceToDevice;
    ok(cudaMemcpy3DAsync(&copy, stream), "wrap");
  }

  void readSlice(double *host, size_t k) const {
    const char *corner = static_cast<const char *>(volume.ptr) +
                         ((k + 1) * volume.ysize + 1) * volume.pitch +
                         sizeof(double);
    const size_t row = size[0] * sizeof(double);
    ok(cudaMemcpy2DAsync(host, row, corner, volume.pitch, row, size[1],
                         cudaMemcpyDeviceToHost, stream),
       "readSlice");
  }

  cudaPitchedPtr volume;

private:
  static cudaExtent extentOf(const Index &n) {
    return make_cudaExtent(n[0] * sizeof(double), n[1], n[2]);
  }
  static cudaPos positionOf(const Index &at) {
    const auto [i, j, k] = at;
    return make_cudaPos(i * sizeof(double), j, k);
  }

  Index size;
  cudaStream_t stream;
};

double f(const double *x) {
  constexpr int STEPS = 4;
  cudaStream_t stream;
  ok(cudaStreamCreate(&stream), "cudaStreamCreate");
  double *slices;
  ok(cudaMallocHost(&slices, STEPS * NX * NY * sizeof(double)), "pinning");

  Field a({NX, NY, NZ}, stream), b({NX, NY, NZ}, stream);
  Field *now = &a, *next = &b;
  now->upload(x + 3);
  const double3 wind = make_double3(0.1 * x[0], 0.2 * x[1], 0.15 * x[2]);
  for (int step = 0; step < STEPS; ++step) {
    for (int axis = 0; axis < 3; ++axis)
      now->wrap(axis);
    advect<<<NZ, dim3(NX, NY), 0, stream>>>(next->volume, now->volume, wind);
    std::swap(now, next);
    now->readSlice(slices + step * NX * NY, step % NZ);
  }
  ok(cudaStreamSynchronize(stream), "cudaStreamSynchronize");

  double misfit = 0;
  for (size_t i = 0; i < STEPS * NX * NY; ++i)
    misfit += (slices[i] - 0.8) * (slices[i] - 0.8);
  cudaFreeHost(slices);
  cudaStreamDestroy(stream);
  return misfit;
}

int main() { return CHECK_HOST(f, NX * NY * NZ + 3); }
