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
CLAD_HOST_DEVICE constexpr KernelNeeds
tangent_layout(unsigned extraSharedBytes) {
  KernelNeeds layout{};
  layout.extraSharedBytes = extraSharedBytes;
  return layout;
}

/// The dynamic shared memory of the tangent of a kernel, whose own ends at \p
/// offset. \p kernel is allowed that much.
size_t tangent_shared_bytes(const void *kernel, const KernelNeeds &layout,
                            size_t offset);
#endif

} // namespace clad
