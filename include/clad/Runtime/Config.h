// What differs between plain C++, Clang's CUDA passes and nvcc.
#pragma once

#include <cstddef>

#if defined(__CUDACC__) || defined(__CUDA__)
#include <cuda_runtime.h>
#define CLAD_HAS_CUDA 1
#define CLAD_HOST_DEVICE __host__ __device__
#elif defined(CLAD_BUILDING_FOR_CUDA)
#include <cuda_runtime.h>
#define CLAD_HAS_CUDA 1
#define CLAD_HOST_DEVICE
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

// The namespace of classes that differ between the two kinds of file, as one
// program may have both.
#if CLAD_HAS_CUDA
#define CLAD_FLAVOUR with_cuda
#else
#define CLAD_FLAVOUR without_cuda
#endif

// What a null stream means in this file. The run time may have been compiled
// with the other choice, so it is told.
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
#define CLAD_DEFAULT_STREAM cudaStreamPerThread
#else
#define CLAD_DEFAULT_STREAM cudaStreamLegacy
#endif

// For a template that each copy or launch of a gradient calls. To inline it at
// each would take long to compile, and save nothing beside the call to CUDA.
#define CLAD_OUT_OF_LINE __attribute__((noinline))

// Put before each definition in lib/Runtime. Any number of a program's object
// files may hold a copy of it.
#ifdef CLAD_BUILDING_RUNTIME
#define CLAD_INLINE __attribute__((weak))
#else
#define CLAD_INLINE inline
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

/// A range of addresses.
struct Extent {
  char *base = nullptr;
  size_t bytes = 0;

  char *end() const { return base + bytes; }
  bool contains(const volatile void *p) const {
    return reinterpret_cast<size_t>(p) - reinterpret_cast<size_t>(base) < bytes;
  }
  bool overlaps(Extent other) const {
    return bytes && other.bytes &&
           (contains(other.base) || other.contains(base));
  }
  bool isSameAs(Extent other) const {
    return base == other.base && bytes == other.bytes;
  }
};

/// A base for classes that own something and stay where they are.
struct Immovable {
  Immovable() = default;
  Immovable(const Immovable &) = delete;
  Immovable &operator=(const Immovable &) = delete;
};

} // namespace detail
} // namespace clad
