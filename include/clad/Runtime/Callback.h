// How a lambda is handed to the run time. <functional> would add much to the
// compile time of each file that uses cuclad.
#pragma once

#include "Config.h"

namespace clad::detail {

/// Refers to a lambda that makes a CUDA call, and returns its status. It is
/// given the stream, since a replay may come after the original's is destroyed.
struct Callback {
  template <class Lambda>
  explicit Callback(const Lambda &lambda)
      : object(&lambda), call([](const void *p, cudaStream_t stream) {
          return (*static_cast<const Lambda *>(p))(stream);
        }),
        copy([](const void *p) -> const void * {
          return new Lambda(*static_cast<const Lambda *>(p));
        }),
        destroy([](const void *p) { delete static_cast<const Lambda *>(p); }) {}

  cudaError_t operator()(cudaStream_t stream) const {
    return call(object, stream);
  }

  const void *object;
  cudaError_t (*call)(const void *, cudaStream_t);
  const void *(*copy)(const void *);
  void (*destroy)(const void *);
};

} // namespace clad::detail
