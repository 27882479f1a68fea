// Checked calls of the CUDA runtime.
#pragma once

#include "Error.h"

namespace clad::detail {

inline constexpr int MaxDevices = 32;

/// Throws a clad::Error unless \p code is cudaSuccess.
void check(cudaError_t code, const char *operation,
           const char *subject = nullptr);

int currentDevice();
int deviceAttribute(cudaDeviceAttr which, int device);

/// Makes a device current for a while. A failure shows in the next checked
/// call.
class OnDevice : Immovable {
public:
  OnDevice() = default;
  explicit OnDevice(int device) { enter(device); }
  ~OnDevice() { leave(); }

  void enter(int device) {
    int now = device;
    if (cudaGetDevice(&now) == cudaSuccess && now != device &&
        cudaSetDevice(device) == cudaSuccess)
      previous = now;
  }

  void leave() {
    if (previous >= 0)
      cudaSetDevice(previous);
    previous = -1;
  }

private:
  int previous = -1;
};

} // namespace clad::detail

namespace clad {

/// Reads one value from device memory, after the work on \p stream.
template <class T> T fetch(const T *devicePtr, cudaStream_t stream = nullptr) {
  T value;
  // NOLINTNEXTLINE(bugprone-sizeof-expression): T may be a pointer.
  const size_t bytes = sizeof(T);
  detail::check(
      cudaMemcpyAsync(&value, devicePtr, bytes, cudaMemcpyDefault, stream),
      "reading a value from the device");
  detail::check(cudaStreamSynchronize(stream),
                "reading a value from the device");
  return value;
}

} // namespace clad
