// What the code of forward mode calls, besides clad::Run.
#pragma once

#include "Error.h"

#if CLAD_HAS_CUDA
#include "KernelPlan.h"
#endif

namespace clad {

/// The original's allocation has succeeded, so the program will not check
/// again.
inline void require_tangent(const volatile void *allocated) {
  if (!allocated)
    detail::fail(ErrorId::OutOfMemory, {}, "out of memory for a tangent");
}

#if CLAD_HAS_CUDA
CLAD_HOST_DEVICE constexpr KernelNeeds tangent_layout(unsigned extraSharedBytes,
                                                      KernelNeeds layout = {}) {
  layout.extraSharedBytes = extraSharedBytes;
  return layout;
}

/// A launch in forward mode. Each buffer has its tangent for an adjoint.
struct TangentLaunch {
  const char *name, *where;
  dim3 grid, block;
  std::initializer_list<Buffer> buffers;
  Integers integers;
};

/// Throws if the kernel may write a buffer that has a tangent, and then read
/// those bytes through a pointer that does not share it.
void check_tangent_reads(KernelPlan &plan, const TangentLaunch &launch);

/// Checks the same, and returns the dynamic shared memory of the tangent of a
/// kernel, whose own ends at \p offset. \p kernel is allowed that much.
size_t prepare_tangent(const void *kernel, const KernelNeeds &layout,
                       size_t offset, const TangentLaunch &launch);
#endif

} // namespace clad
