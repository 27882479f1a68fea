// What the run time asks of the CUDA runtime and of the environment.
#pragma once

#include "clad/Runtime/Callback.h"
#include "clad/Runtime/CudaCalls.h"

#include <algorithm>
#include <atomic>
#include <functional>
#include <memory>
#include <vector>

namespace clad::detail {

inline bool environmentFlag(const char *name) {
  const char *value = std::getenv(name);
  return value && *value && !(value[0] == '0' && !value[1]);
}

/// A number of bytes, which K, M or G may follow. Zero if it is not set.
size_t environmentBytes(const char *name);

/// Names the user's line in errors, until the operation ends.
struct Site : Immovable {
  static const char *&current() {
    static thread_local const char *where = nullptr;
    return where;
  }
  explicit Site(const char *where = nullptr) {
    if (where)
      current() = where;
  }
  ~Site() { current() = nullptr; }
};

[[noreturn]] void failAtSite(ErrorId id, cudaError_t code,
                             const char *operation, const char *subject,
                             const char *reason);

/// A stream with its device, which the handle of a default stream does not
/// give. The handle is never null, whose meaning depends on compiler flags.
struct Stream {
  int device = 0;
  cudaStream_t handle = cudaStreamLegacy;
};

inline bool isDefaultStream(cudaStream_t stream) {
  return !stream || stream == cudaStreamLegacy || stream == cudaStreamPerThread;
}

/// A program that has no device may still take a path that needs none.
bool hasDevice();

/// Whether the host faults on all managed memory while any kernel runs on
/// \p device, as it does on Windows and on many Tegra boards.
bool locksManagedMemory(int device);

/// Under CUCLAD_SYNC_DEBUG, waits for what was just issued and blames it.
void debugWait(Stream stream, const char *operation,
               const char *subject = nullptr);

enum class Space : unsigned char { Pageable, Pinned, Managed, Device };

struct Location {
  Space space = Space::Pageable;
  int device = 0;
};

Location locationOf(const volatile void *p);

/// Copies on \p stream. Between devices only a peer copy can reach pool memory.
void copyBytes(void *to, Location toLocation, const void *from,
               Location fromLocation, size_t bytes, Stream stream,
               const char *operation);

/// A CUDA call that is kept for later.
using Operation = std::function<cudaError_t(cudaStream_t)>;

Operation copyOf(Callback callback);

} // namespace clad::detail
