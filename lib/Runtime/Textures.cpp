// Stops a gradient that would need a texture's adjoint or snapshot.

#include "Cuda.h"

#include "clad/Runtime/Textures.h"

#include <map>
#include <set>

namespace clad {

struct Textures::Views {
  struct View {
    const char *where;
    detail::Extent memory = {};
    bool isOverArray = false, isReversed = false;
  };

  static void checkConstant(const View &view, const volatile void *p) {
    if (view.memory.contains(p))
      detail::fail(ErrorId::Texture, {},
                   "%s: this kernel's texture is over differentiated data, "
                   "whose derivative would be lost; read it through a pointer",
                   view.where);
  }

  [[noreturn]] static void failOnWrite(const char *where) {
    detail::fail(ErrorId::Texture, {},
                 "%s: this kernel's texture is over memory that may be "
                 "overwritten before the reverse sweep reads it again; read "
                 "it through a pointer, or write to another buffer",
                 where);
  }

  /// Over nothing if \p texture is not set, as it need not be for a kernel that
  /// leaves it alone.
  static View viewOf(cudaTextureObject_t texture, const char *where) {
    using detail::bytesOf;
    View view = {where};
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

  std::map<cudaTextureObject_t, View> byTexture;
  /// Pointers to data that carries a derivative.
  std::set<const volatile void *> varied;
};

CLAD_INLINE Textures::Textures() : views(new Views) {}
CLAD_INLINE Textures::~Textures() { delete views; }

CLAD_INLINE void Textures::differentiate(const volatile void *p) {
  if (views->varied.insert(p).second)
    for (const auto &[texture, view] : views->byTexture)
      Views::checkConstant(view, p);
}

CLAD_INLINE void Textures::sample(cudaTextureObject_t texture,
                                  const char *where, bool isReversed) {
  const auto [entry, isNew] = views->byTexture.try_emplace(texture);
  Views::View &view = entry->second;
  if (isNew) {
    view = Views::viewOf(texture, where);
    if (const auto first = views->varied.lower_bound(view.memory.base);
        first != views->varied.end())
      Views::checkConstant(view, *first);
  }
  view.isReversed |= isReversed;
  if (isReversed && view.isOverArray)
    keepArrays(where);
}

CLAD_INLINE void Textures::sampleAt(const cudaTextureObject_t *handle,
                                    const char *where, bool isReversed) {
  cudaTextureObject_t texture = 0;
  detail::check(
      cudaMemcpy(&texture, handle, sizeof(texture), cudaMemcpyDefault),
      "reading a texture's handle");
  sample(texture, where, isReversed);
}

CLAD_INLINE bool Textures::areSampled() const {
  return !views->byTexture.empty();
}

CLAD_INLINE void Textures::overwrite(const volatile void *p) const {
  for (const auto &[texture, view] : views->byTexture)
    if (view.isReversed && view.memory.contains(p))
      Views::failOnWrite(view.where);
}

CLAD_INLINE void Textures::overwriteArrays() const {
  if (readerOfArrays)
    Views::failOnWrite(readerOfArrays);
}

} // namespace clad
