// A texture has no adjoint and no snapshot. This stops a gradient that would
// need either.
#pragma once

#include "CudaCalls.h"

namespace clad {

class Textures {
public:
  /// \p p leads to data that carries a derivative.
  void differentiate(const volatile void *p) {
    // A loop gives the same few again and again.
    constexpr size_t recent = 16;
    for (size_t i = varied.size(); i > 0 && i + recent > varied.size(); --i)
      if (varied[i - 1] == p)
        return;
    for (const View &view : views)
      checkConstant(view, p);
    varied.push(p);
  }

  /// A kernel is given \p texture. If \p isReversed, its pullback will be too.
  void sample(cudaTextureObject_t texture, const char *where, bool isReversed) {
    View *view = views.begin();
    while (view != views.end() && view->texture != texture)
      ++view;
    if (view == views.end()) {
      view = &views.push(viewOf(texture, where));
      for (const volatile void *p : varied)
        checkConstant(*view, p);
    }
    view->isReversed |= isReversed;
    if (isReversed && view->isOverArray)
      keepArrays(where);
  }

  /// The same for a texture that a device variable holds.
  void sampleAt(const cudaTextureObject_t *handle, const char *where,
                bool isReversed) {
    cudaTextureObject_t texture = 0;
    detail::check(
        cudaMemcpy(&texture, handle, sizeof(texture), cudaMemcpyDefault),
        "reading a texture's handle");
    sample(texture, where, isReversed);
  }

  bool areSampled() const { return !views.empty(); }

  /// A pullback will read a CUDA array.
  void keepArrays(const char *where) { readerOfArrays = where; }

  /// The buffer at \p p may be about to change.
  void overwrite(const volatile void *p) const {
    for (const View &view : views)
      if (view.isReversed && view.memory.contains(p))
        failOnWrite(view.where);
  }

  void overwriteArrays() const {
    if (readerOfArrays)
      failOnWrite(readerOfArrays);
  }

private:
  struct View {
    cudaTextureObject_t texture;
    const char *where;
    detail::Extent memory = {};
    bool isOverArray = false, isReversed = false;
  };

  static void checkConstant(const View &view, const volatile void *p) {
    if (view.memory.contains(p))
      detail::fail({},
                   "%s: this kernel's texture is over differentiated data, "
                   "whose derivative would be lost; read it through a pointer",
                   view.where);
  }

  [[noreturn]] static void failOnWrite(const char *where) {
    detail::fail({},
                 "%s: this kernel's texture is over memory that may be "
                 "overwritten before the reverse sweep reads it again; read "
                 "it through a pointer, or write to another buffer",
                 where);
  }

  /// Over nothing if \p texture is not set, as it need not be for a kernel that
  /// leaves it alone.
  static View viewOf(cudaTextureObject_t texture, const char *where) {
    using detail::bytesOf;
    View view = {texture, where};
    cudaResourceDesc about{};
    if (!texture)
      return view;
    if (cudaGetTextureObjectResourceDesc(&about, texture) != cudaSuccess)
      cudaGetLastError();
    else if (about.resType == cudaResourceTypeLinear)
      view.memory = {bytesOf(about.res.linear.devPtr),
                     about.res.linear.sizeInBytes};
    else if (about.resType == cudaResourceTypePitch2D)
      view.memory = {bytesOf(about.res.pitch2D.devPtr),
                     about.res.pitch2D.pitchInBytes * about.res.pitch2D.height};
    else
      view.isOverArray = true;
    return view;
  }

  detail::List<View> views;
  detail::List<const volatile void *> varied;
  const char *readerOfArrays = nullptr;
};

} // namespace clad
