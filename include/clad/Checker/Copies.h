// The checker's copies of a call's memory. The user's own is only read, once.
#pragma once

#include "../Runtime/Error.h"
#include "Layout.h"

#include <algorithm>
#include <cstdint>
#include <deque>
#include <functional>

// One program may check gradients in files of both kinds.
#if CLAD_HAS_CUDA
#define CLAD_CHECKER checker_with_cuda
#else
#define CLAD_CHECKER checker_without_cuda
#endif

namespace clad::detail::checker {

/// What the checker keeps for each argument. Only clad::jvp and clad::hvp need
/// the last two.
enum Plane : unsigned char { Values, Adjoints, Tangents, Products, Planes };

/// One plane of all arguments, end to end.
class Image {
public:
  explicit Image(size_t size = 0) : bytes(size) {}

  double get(RealAt at) const {
    if (at.size == sizeof(float))
      return read<float>(at);
    return at.size == sizeof(double) ? read<double>(at)
                                     : double(read<long double>(at));
  }

  void set(RealAt at, double value) {
    if (at.size == sizeof(float))
      write(at, float(value));
    else if (at.size == sizeof(double))
      write(at, value);
    else
      write(at, static_cast<long double>(value));
  }

  std::vector<char> bytes;

private:
  template <class T> T read(RealAt at) const {
    T value;
    std::memcpy(&value, &bytes[at.offset], sizeof(T));
    return value;
  }

  template <class T> void write(RealAt at, T value) {
    std::memcpy(&bytes[at.offset], &value, sizeof(T));
  }
};

/// The memory of one argument.
struct Operand {
  const char *source;
  size_t count;
  Layout element;
  size_t parameter;
  bool isRequested, isWritable;
  /// Its adjoint is on the device, as that of a kernel's by-value argument is.
  bool isKernelValue;
  /// These are set by Copies::allocate.
  char *planes[Planes] = {};
  size_t offset = 0;

  size_t bytes() const { return count * element.size; }
  size_t countReals() const { return count * element.reals.size(); }
  /// Where its real number \p i is in an Image.
  RealAt real(size_t i) const {
    const RealAt part = element.reals[i % element.reals.size()];
    return {offset + i / element.reals.size() * element.size + part.offset,
            part.size};
  }
};

inline namespace CLAD_CHECKER {

#if CLAD_HAS_CUDA
inline void require(cudaError_t error, const char *doing) {
  if (error != cudaSuccess)
    fail(ErrorId::CudaFailure, error, "check_gradient: %s: %s", doing,
         cudaGetErrorString(error));
}

inline void finishWork(const char *doing) {
  require(cudaDeviceSynchronize(), doing);
}

inline void transfer(void *to, const void *from, size_t bytes) {
  require(cudaMemcpy(to, from, bytes, cudaMemcpyDefault), "copying a buffer");
}
#else
inline void finishWork(const char *) {}

inline void transfer(void *to, const void *from, size_t bytes) {
  std::memcpy(to, from, bytes);
}
#endif

/// Memory of the same kind as other memory, and aligned alike.
class Twin : Immovable {
public:
  static constexpr size_t Alignment = 256;

  Twin(const char *model, size_t bytes, [[maybe_unused]] bool onDevice) {
    const size_t padding = reinterpret_cast<uintptr_t>(model) % Alignment;
    bytes += padding;
#if CLAD_HAS_CUDA
    cudaPointerAttributes like{};
    int current = 0;
    require(cudaGetDevice(&current), "finding the device");
    require(cudaPointerGetAttributes(&like, model), "examining a buffer");
    kind = onDevice ? cudaMemoryTypeDevice : like.type;
    cudaError_t error = cudaSuccess;
    if (kind == cudaMemoryTypeDevice) {
      cudaSetDevice(onDevice ? current : like.device);
      error = cudaMalloc(&base, bytes);
      cudaSetDevice(current);
    } else if (kind == cudaMemoryTypeManaged) {
      error = cudaMallocManaged(&base, bytes);
    } else if (kind == cudaMemoryTypeHost) {
      error = cudaMallocHost(&base, bytes);
    }
    require(error, "allocating a copy of a buffer");
#endif
    if (!base)
      base = ::operator new(bytes, std::align_val_t(Alignment));
    data = static_cast<char *>(base) + padding;
  }

  ~Twin() {
#if CLAD_HAS_CUDA
    if (kind != cudaMemoryTypeUnregistered) {
      kind == cudaMemoryTypeHost ? cudaFreeHost(base) : cudaFree(base);
      return;
    }
#endif
    ::operator delete(base, std::align_val_t(Alignment));
  }

  char *data;

private:
  void *base = nullptr;
#if CLAD_HAS_CUDA
  cudaMemoryType kind;
#endif
};

class Copies {
public:
  std::deque<Operand> operands;
  /// What the user's memory holds.
  Image initial;

  /// Makes the planes up to \p highest. Operands that overlap share a block,
  /// and so overlap in the same way.
  void allocate(Plane highest) {
    finishWork("waiting for earlier work");
    std::vector<Operand *> sorted;
    for (Operand &each : operands)
      if (each.bytes())
        sorted.push_back(&each);
    std::sort(sorted.begin(), sorted.end(), [](Operand *a, Operand *b) {
      return std::less<>()(a->source, b->source);
    });
    for (size_t first = 0, last = 0; first < sorted.size(); first = last) {
      const char *start = sorted[first]->source;
      auto distance = [&](size_t i) {
        return reinterpret_cast<uintptr_t>(sorted[i]->source) -
               reinterpret_cast<uintptr_t>(start);
      };
      size_t bytes = 1;
      for (; last < sorted.size() && distance(last) < bytes; ++last)
        bytes = greater(bytes, distance(last) + sorted[last]->bytes());
      Block &block = blocks.emplace_back(*sorted[first], initial.bytes.size(),
                                         bytes, highest);
      for (size_t i = first; i < last; ++i) {
        for (int plane = 0; plane <= highest; ++plane)
          sorted[i]->planes[plane] = block.planes[plane].data + distance(i);
        sorted[i]->offset = block.offset + distance(i);
      }
      initial.bytes.resize(block.offset + bytes);
      transfer(&initial.bytes[block.offset], start, bytes);
    }
  }

  void write(const Image &from, Plane to) {
    for (Block &block : blocks)
      transfer(block.planes[to].data, &from.bytes[block.offset], block.bytes);
    // A copy from pageable memory may return before it has arrived.
    finishWork("copying a buffer");
  }

  Image read(Plane from) {
    Image to(initial.bytes.size());
    for (Block &block : blocks)
      transfer(&to.bytes[block.offset], block.planes[from].data, block.bytes);
    return to;
  }

private:
  struct Block {
    Block(const Operand &first, size_t offset, size_t bytes, Plane highest)
        : offset(offset), bytes(bytes) {
      for (int plane = 0; plane <= highest; ++plane)
        planes.emplace_back(first.source, bytes,
                            first.isKernelValue &&
                                (plane == Adjoints || plane == Products));
    }

    size_t offset, bytes;
    std::deque<Twin> planes;
  };

  std::deque<Block> blocks;
};

} // namespace CLAD_CHECKER
} // namespace clad::detail::checker
