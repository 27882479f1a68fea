// A gradient call's ordinary host allocations.
#pragma once

#include "Error.h"

namespace clad::detail {

/// The reverse sweep may still read what the forward sweep frees, so releases
/// wait for the end of the call. An alignment of zero is the default one.
class HostHeap : Immovable {
public:
  void *malloc(size_t bytes);
  void *calloc(size_t count, size_t size);
  void *alignedAlloc(size_t alignment, size_t bytes);
  void *operatorNew(size_t bytes, size_t alignment = 0);
  void *operatorNewArray(size_t bytes, size_t alignment = 0);

  /// Zeros that last until the call ends. Any object may start on a page.
  void *zeros(size_t bytes, size_t alignment = 4096);

  /// For a call that has no reverse sweep.
  void releaseAtOnce() { defersReleases = false; }

  void free(const volatile void *p);
  void operatorDelete(const volatile void *p, size_t alignment = 0);
  void operatorDeleteArray(const volatile void *p, size_t alignment = 0);

  /// What was allocated around \p p, or an empty extent.
  Extent extentAround(const volatile void *p) const;

  /// How much of what \p p leads to a `realloc` to \p bytes carries over.
  size_t bytesKept(void *p, size_t bytes) const;

  /// The reverse sweep will want one piece of shadow for all of these bytes.
  void joinShadow(const void *p, size_t bytes);

  /// \p p is about to be stored where no shadow can hold \p shadow.
  void pair(const void *p, const void *shadow);
  /// What \p p has been paired with, or else \p p.
  void *partnerOf(const void *p) const;

protected:
  HostHeap();
  /// Without finishHost, an exception is passing, and the function has lost its
  /// chance to release what it allocated.
  ~HostHeap();

  void finishHost();

  /// Null unless \p p is in memory that was allocated here.
  void *hostShadow(const volatile void *p);
  /// For any ordinary host memory that has no shadow of the kind above.
  void *shadowOfPage(const volatile void *p, size_t bytes);
  void hostEscapes(const volatile void *p);
  [[noreturn]] static void failOnShadow();

  bool defersReleases = true;

private:
  struct Blocks;
  Blocks *blocks;
};

} // namespace clad::detail
