// What a launcher tells a generated kernel.
#pragma once

#include "Config.h"

namespace clad {

struct LaunchConfig {
  dim3 grid, block;
  size_t sharedBytes = 0;
  cudaStream_t stream = nullptr;

  /// Like `<<<>>>`, but returns the launch's own status. The last error cannot
  /// tell that from an equal one that the program has yet to collect.
  template <class... P>
  cudaError_t launch(void (*kernel)(P...),
                     detail::NonDeduced<P>... arguments) const {
    void *slots[] = {__builtin_addressof(arguments)..., nullptr};
    return cudaLaunchKernel(reinterpret_cast<const void *>(kernel), grid, block,
                            slots, sharedBytes, stream);
  }
};

namespace detail {

/// Orders the blocks that wait for room, and the threads that report its lack.
struct TapeControl {
  unsigned long long turn;
  unsigned report;
};

/// Where tapes overflow to. It has groups of 32 chunks, interleaved word by
/// word so that a warp that holds one group makes coalesced accesses.
struct TapeWorkspace {
  static constexpr unsigned ChunkWords = 128, GroupWords = 32 * ChunkWords;

  TapeControl *control = nullptr;
  /// For each group, a bit for each chunk in use.
  unsigned *taken = nullptr;
  unsigned *words = nullptr;
  /// More groups, for one block of one launch at a time.
  unsigned *spare = nullptr;
  unsigned long long *spareTurn = nullptr;
  unsigned groups = 0, spareGroups = 0;
  /// It is a device variable, and no launcher's.
  bool isStatic = false;
};

/// The copy in float of a buffer whose wider reals keep their adjoints in
/// place.
struct MixedCopy {
  size_t wide = 0, bytes = 0, adjoint = 0;
};

/// The copy in float of 16-bit adjoints. See WideSums.h.
struct WideCopy {
  enum Step { Fill, Refresh, Round, RoundAtomically };

  unsigned short *narrow;
  /// The floats, and then what each adjoint was before the launch.
  float *wide;
  size_t count;
  bool isBfloat;
};

__device__ inline unsigned char *dynamicShared() {
  extern __shared__ __align__(16) unsigned char cladDynamicShared[];
  return cladDynamicShared;
}

} // namespace detail

/// The last parameter of every generated kernel. Dynamic shared memory holds
/// the user's bytes, then their shadow, then the kernel's own; each is
/// 16-aligned.
struct KernelContext {
  __device__ void *shadowShared() const {
    return detail::dynamicShared() + shadowOffset;
  }
  /// The size of the shadow.
  __device__ size_t sharedBytes() const { return shadowBytes; }
  __device__ void *extraShared() const {
    return detail::dynamicShared() + extraOffset;
  }
  /// From a place in one of `mixed` to the adjoint that it stands for. Zero
  /// from any other place.
  __device__ long bytesToAdjoint(const volatile void *place) const {
    long bytes = 0;
    for (const detail::MixedCopy &copy : mixed)
      if (const size_t at = reinterpret_cast<size_t>(place) - copy.wide;
          at < copy.bytes)
        bytes = long(copy.adjoint - copy.wide - at / 2);
    return bytes;
  }

  unsigned shadowOffset = 0, shadowBytes = 0, extraOffset = 0;
  detail::TapeWorkspace tape;
  detail::MixedCopy mixed[4];
};

} // namespace clad
