// What the run time is told about a generated kernel.
#pragma once

#include "CudaCalls.h"
#include "KernelContext.h"
#include "RangeProgram.h"

#include <initializer_list>

namespace clad {

/// What the device pass found out about a kernel. The host pass may have seen
/// another body, so this is read from a device variable. Masks have a bit for
/// each pointer argument, and pairs are {fast, general}.
struct KernelNeeds {
  unsigned long long writes;      ///< The original may write the buffer.
  unsigned long long reads[2];    ///< The pullback uses the primal buffer.
  unsigned long long clobbers[2]; ///< The pullback writes the primal buffer.
  /// Must be 1 for the fast variant: bits 0-2 blockDim.xyz, 3-5 gridDim.xyz.
  unsigned unitDims;
  unsigned extraSharedBytes;
  unsigned char dynamicShadows; ///< Its size, as a multiple of the original's.
  bool usesTape[2];
  bool hasSideEffects; ///< The original must not be replayed.
  unsigned stackBytes; ///< The room that recursion needs, if there is any.

  /// For the fast variant, blockDim.x must be a multiple of this.
  unsigned blockMultiple = 1;
  /// And the terms of each condition must have a sum of at least zero. Factors
  /// 1 to 6 are the dimensions, the integer arguments follow, and 0 is none.
  struct Term {
    long long coefficient;
    unsigned char condition, factors[4];
  };
  static constexpr int MaxTerms = 24;
  Term terms[MaxTerms] = {};
  /// A rule is given a buffer, which must not change before the reverse sweep.
  bool needsDisjoint = false;
  /// The adjoints of 16-bit reals for which each variant takes floats.
  struct Widened {
    unsigned short position; ///< Among the arguments. Zero ends the list.
    bool isBfloat, isValue, isMixed;
  } widened[2][65] = {};

  unsigned long long unused = 0; ///< The original ignores the pointer.
  /// The original writes through pointers that it finds in memory.
  bool writesElsewhere = false;
  RangeProgram ranges = {};
  /// The original may read reals through this pointer that it has written
  /// through another: if they overlap, or only if they also differ.
  unsigned long long readsLate = 0, readsLateIfShifted = 0;
};

/// The worst, for a kernel whose body cannot be seen. \p holdsPointers is about
/// its buffers.
inline KernelNeeds unknown_kernel(bool holdsPointers) {
  KernelNeeds needs{};
  needs.writes = ~0ULL;
  needs.hasSideEffects = true;
  needs.writesElsewhere = holdsPointers;
  return needs;
}

/// A launch's integer arguments.
using Integers = std::initializer_list<long>;

/// Where the pointers are in each record of a table, in bytes.
struct PointerLayout {
  size_t stride = 0; ///< Zero for a buffer that holds none.
  std::initializer_list<size_t> toReals = {}, toOthers = {};
};

/// A pointer argument. A null adjoint means inactive, and one equal to the
/// primal asks the run time for a shadow.
struct Buffer {
  const volatile void *primal;
  const volatile void *adjoint;
  /// A struct may hold pointers that are meant for the host.
  bool isField = false;
  PointerLayout pointers = {};
};

namespace detail {

enum Variant : unsigned char { Fast, General, Neither };

/// What is known of one kernel on one device.
struct KernelFacts {
  KernelNeeds needs;
  int maxThreads[2];
  size_t staticShared[2], frameBytes[2];
  size_t sharedLimit;
  size_t multiprocessors, residentThreads;
  size_t tapeLimit;
  bool reachesPageable;
};

/// Reads the device variable \p needsSymbol.
KernelNeeds readNeeds(const void *needsSymbol, const char *kernelName);

} // namespace detail

/// A generated kernel's two variants.
class KernelPlan : detail::Immovable {
public:
  KernelPlan(const char *name, const void *fast, const void *general,
             const void *needs, const void *sumConverter = nullptr,
             const void *integerAdder = nullptr);

  const void *const converter, *const adder;

  const char *name() const { return kernelName; }
  const void *kernel(detail::Variant variant) const {
    return variants[variant];
  }

  /// \p device must be current.
  const detail::KernelFacts &on(int device);

private:
  const char *kernelName;
  const void *variants[2];
  const void *needsSymbol;
  bool known[detail::MaxDevices] = {};
  detail::KernelFacts facts[detail::MaxDevices] = {};
};

} // namespace clad
