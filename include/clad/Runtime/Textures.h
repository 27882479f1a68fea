// A texture has no adjoint and no snapshot. This stops a gradient that would
// need either.
#pragma once

#include "Config.h"

namespace clad {

class Textures : detail::Immovable {
public:
  Textures();
  ~Textures();

  /// \p p leads to data that carries a derivative.
  void differentiate(const volatile void *p);

  /// A kernel is given \p texture. If \p isReversed, its pullback will be too.
  void sample(cudaTextureObject_t texture, const char *where, bool isReversed);
  /// The same for a texture that a device variable holds.
  void sampleAt(const cudaTextureObject_t *handle, const char *where,
                bool isReversed);
  bool areSampled() const;

  /// A pullback will read a CUDA array.
  void keepArrays(const char *where) { readerOfArrays = where; }

  /// The buffer at \p p may be about to change.
  void overwrite(const volatile void *p) const;
  void overwriteArrays() const;

private:
  struct Views;
  Views *views;
  const char *readerOfArrays = nullptr;
};

} // namespace clad
