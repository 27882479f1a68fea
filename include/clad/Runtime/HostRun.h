// clad::Run in a file that is not CUDA.
#pragma once

#include "HostHeap.h"

namespace clad {
// One program may have both kinds of Run.
inline namespace without_cuda {

class Run : public detail::HostHeap {
public:
  void finish() { finishHost(); }

  template <class T> T *shadow(T *p) {
    void *mirror = hostShadow(p);
    if (p && !mirror)
      failOnShadow();
    return static_cast<T *>(mirror);
  }

  template <class T> T *shadowAt(T *p) {
    return static_cast<T *>(shadowOfPage(p, sizeof(T)));
  }

  void escapes(const volatile void *p) { hostEscapes(p); }

  // With no device, there is nothing to save or wait for.
  void at(const char *) {}
  void willWrite(const volatile void *) {}
  void willStore(const volatile void *) {}
  void willWriteAll() {}
  void willWriteOnHost() {}
  void synchronize() {}
  void abandon() {}
};

} // namespace without_cuda
} // namespace clad
