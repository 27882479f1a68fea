// The adjoint of a copy where a device takes part.
//
//   forward:  dst = src
//   reverse:  d_src += d_dst;  d_dst = 0
#pragma once

#include "Region.h"

namespace clad::detail {

enum class Blocks : bool { No, Yes };

/// Reverses a copy from \p src to \p dst, or with no source adjoint a memset.
void reverseDeviceCopy(Region region, const void *dst, const void *src,
                       const Layout &layout, cudaStream_t stream, Blocks blocks,
                       ElementPasses passes, cudaStream_t defaultStream);

} // namespace clad::detail
