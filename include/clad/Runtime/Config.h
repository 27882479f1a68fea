// What differs between plain C++, Clang's CUDA passes and nvcc.
#pragma once

#include <cstddef>

#if defined(__CUDACC__) || defined(__CUDA__)
#include <cuda_runtime.h>
#define CLAD_HAS_CUDA 1
#define CLAD_HOST_DEVICE __host__ __device__
#else
#define CLAD_HAS_CUDA 0
#define CLAD_HOST_DEVICE
#endif

// Put before a host-device template that may be given host-only types. Clang
// checks those only where they are emitted; nvcc has to be told.
#ifdef __NVCC__
#define CLAD_EITHER_SIDE _Pragma("nv_exec_check_disable")
#else
#define CLAD_EITHER_SIDE
#endif

namespace clad {

using std::size_t;

namespace detail {

template <class T> struct Identity {
  using Type = T;
};

/// A parameter of this type converts its argument instead of deducing from it.
template <class T> using NonDeduced = typename Identity<T>::Type;

template <class T> CLAD_HOST_DEVICE constexpr T lesser(T a, NonDeduced<T> b) {
  return b < a ? b : a;
}

template <class T> CLAD_HOST_DEVICE constexpr T greater(T a, NonDeduced<T> b) {
  return a < b ? b : a;
}

/// Any object pointer as one that byte offsets can be added to.
CLAD_HOST_DEVICE inline char *bytesOf(const volatile void *p) {
  return static_cast<char *>(const_cast<void *>(p));
}

/// A base for classes that own something and stay where they are.
struct Immovable {
  Immovable() = default;
  Immovable(const Immovable &) = delete;
  Immovable &operator=(const Immovable &) = delete;
};

} // namespace detail
} // namespace clad
