// Keeps the copies in float of 16-bit adjoints. The header of this name in
// include/clad/Runtime has the kernel that converts them.
#pragma once

#include "Pool.h"

#include "clad/Runtime/KernelContext.h"

namespace clad::detail {

class WideSums : Immovable {
public:
  ~WideSums() {
    giveAll([&](int) { return stream; });
  }

  /// The copy of \p adjoint, which is in \p whole, for a launch on \p user.
  void *widen(const volatile void *adjoint, Extent whole, bool isBfloat,
              const void *converter, Stream user);

  /// The same for code that keeps both up to date itself, with addThrough.
  float *sumsOf(const volatile void *adjoint, Extent whole, bool isBfloat,
                const void *converter, Stream user) {
    const size_t i = find(whole, isBfloat, converter, user);
    return copies[i].at(adjoint);
  }

  /// After the launch. If \p isAlone, no other stream adds to the adjoints.
  void round(bool isAlone);

  /// \p lastStream gives a stream of a device that follows every use.
  template <class LastStream>
  cudaError_t giveAll(LastStream lastStream) noexcept {
    cudaError_t result = cudaSuccess;
    for (; !copies.empty(); copies.pop_back()) {
      Block &block = copies.back().block;
      if (const cudaError_t code =
              Pool::give(block, lastStream(block.location.device)))
        result = code;
    }
    return result;
  }

private:
  struct Copy : WideCopy {
    Block block;

    float *at(const volatile void *adjoint) const {
      return wide + (bytesOf(adjoint) - bytesOf(narrow)) / 2;
    }
  };

  /// Makes the copy if there is none.
  size_t find(Extent whole, bool isBfloat, const void *converter, Stream user);

  void convert(WideCopy copy, WideCopy::Step step) const;

  std::vector<Copy> copies;
  std::vector<size_t> open; ///< Those that the coming launch is given.
  const void *kernel = nullptr;
  Stream stream;
};

} // namespace clad::detail
