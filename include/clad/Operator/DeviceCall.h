// Puts an operator's call on its caller's device and stream.
#pragma once

#include "Description.h"

#if CLAD_HAS_CUDA
#include "../Runtime/CudaCalls.h"
#include "../Runtime/KernelContext.h"
#include "../Runtime/Memory.h"

#include <vector>
#endif

namespace clad::operators {

#if CLAD_HAS_CUDA

class DeviceCall : detail::Immovable {
public:
  DeviceCall(const Description &description, const Call &call)
      : isOnDevice(call.device >= 0), hasStream(!description.onDevice) {
    using detail::check;
    // To the caller null is the legacy stream, however this file was compiled.
    config = {{call.grid[0], call.grid[1], call.grid[2]},
              {call.block[0], call.block[1], call.block[2]},
              call.sharedBytes,
              call.stream ? cudaStream_t(call.stream) : cudaStreamLegacy};
    for (int i = 0; i < description.parameterCount; ++i)
      hasStream |= description.parameters[i].passing == Passing::Stream;
    // Without a driver this error stays, and the function may not need one.
    errorBefore = cudaGetLastError();
    if (!isOnDevice)
      return;

    // The thread may be new to CUDA, as those of a backward pass are.
    check(cudaSetDevice(call.device), "cudaSetDevice");
    errorBefore = cudaSuccess;
    for (size_t i = 0; i < call.bufferCount; ++i) {
      const Span buffer = call.buffers[i];
      suballocations.add({buffer.base, buffer.bytes});
      if (description.isSimulated)
        registered.add(buffer);
    }
    if (!hasStream)
      check(cudaStreamSynchronize(config.stream), "waiting for the arguments");
  }

  void launch(const void *kernel, void **arguments, const char *name) const {
    if (config.sharedBytes > 0) {
      cudaFuncAttributes has{};
      detail::check(cudaFuncGetAttributes(&has, kernel), "finding kernel",
                    name);
      // Always to the limit, so that host threads cannot lower it for each
      // other.
      if (config.sharedBytes > size_t(has.maxDynamicSharedSizeBytes))
        detail::check(
            cudaFuncSetAttribute(
                kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                detail::deviceAttribute(cudaDevAttrMaxSharedMemoryPerBlockOptin,
                                        detail::currentDevice()) -
                    int(has.sharedSizeBytes)),
            "raising the shared memory of kernel", name);
    }
    detail::check(cudaLaunchKernel(kernel, config.grid, config.block, arguments,
                                   config.sharedBytes, config.stream),
                  "launching kernel", name);
  }

  /// Leaves no work but on the caller's stream, and none at all if the call
  /// \p usesHostBuffers.
  void finish(bool usesHostBuffers, const char *name) const {
    if (const cudaError_t error = cudaGetLastError(); error != errorBefore)
      detail::check(error, "a CUDA call failed in", name);
    if (isOnDevice && (!hasStream || !registered.empty()))
      detail::check(cudaDeviceSynchronize(), "running", name);
    else if (hasStream && usesHostBuffers)
      detail::check(cudaStreamSynchronize(config.stream), "running", name);
  }

  LaunchConfig config;

private:
  /// The simulator's kernels reach the caller's memory once it is registered.
  struct Registered : std::vector<char *> {
    void add(Span buffer) {
      reserve(size() + 1);
      detail::check(cudaHostRegister(buffer.base, buffer.bytes, 0),
                    "cudaHostRegister");
      push_back(buffer.base);
    }
    ~Registered() {
      for (char *base : *this)
        cudaHostUnregister(base);
    }
  };

  bool isOnDevice, hasStream;
  cudaError_t errorBefore = cudaSuccess;
  detail::Suballocations suballocations;
  Registered registered;
};

#else

struct DeviceCall {
  DeviceCall(const Description &, const Call &) {}
  void finish(bool, const char *) const {}
};

#endif

} // namespace clad::operators
