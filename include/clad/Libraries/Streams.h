// A library is compiled apart from its caller.
#pragma once

#include <cuda_runtime.h>

namespace clad::detail {

/// What a library takes \p stream for: null is always the legacy stream there.
inline cudaStream_t streamOfLibrary(cudaStream_t stream) {
  return stream ? stream : cudaStreamLegacy;
}

} // namespace clad::detail
