// The adjoints of the CUDA runtime's copies and memsets.
//
// Each takes the arguments of clad::Run's wrapper, then the adjoints. It adds
// d_dst to d_src, unless that is null, and zeroes d_dst, over the same shape.
// The primal pointers are only compared with the adjoints: one that equals its
// primal stands for the allocation's shadow. For structs, T is char and there
// is a layout. The direction comes from where the adjoints are.
#pragma once

#include "TransferKernel.h"

namespace clad::custom_derivatives {

template <class T>
CLAD_OUT_OF_LINE void cudaMemcpy_pullback(const void *dst, const void *src,
                                          size_t bytes, cudaMemcpyKind,
                                          T *d_dst,
                                          const detail::NonDeduced<T> *d_src,
                                          const Layout &layout = {}) {
  using namespace detail;
  reverseCopy<T>(
      {"cudaMemcpy_pullback", bytes, 1, 1, {bytesOf(d_dst)}, {bytesOf(d_src)}},
      dst, src, layout, nullptr, Blocks::Yes);
}

template <class T>
CLAD_OUT_OF_LINE void
cudaMemcpyAsync_pullback(const void *dst, const void *src, size_t bytes,
                         cudaMemcpyKind, cudaStream_t stream, T *d_dst,
                         const detail::NonDeduced<T> *d_src,
                         const Layout &layout = {}) {
  using namespace detail;
  reverseCopy<T>({"cudaMemcpyAsync_pullback",
                  bytes,
                  1,
                  1,
                  {bytesOf(d_dst)},
                  {bytesOf(d_src)}},
                 dst, src, layout, stream, Blocks::No);
}

template <class T>
CLAD_OUT_OF_LINE void cudaMemcpyPeer_pullback(
    const void *dst, int, const void *src, int, size_t bytes, T *d_dst,
    const detail::NonDeduced<T> *d_src, const Layout &layout = {}) {
  using namespace detail;
  reverseCopy<T>({"cudaMemcpyPeer_pullback",
                  bytes,
                  1,
                  1,
                  {bytesOf(d_dst)},
                  {bytesOf(d_src)}},
                 dst, src, layout, nullptr, Blocks::Yes);
}

template <class T>
CLAD_OUT_OF_LINE void
cudaMemcpyPeerAsync_pullback(const void *dst, int, const void *src, int,
                             size_t bytes, cudaStream_t stream, T *d_dst,
                             const detail::NonDeduced<T> *d_src,
                             const Layout &layout = {}) {
  using namespace detail;
  reverseCopy<T>({"cudaMemcpyPeerAsync_pullback",
                  bytes,
                  1,
                  1,
                  {bytesOf(d_dst)},
                  {bytesOf(d_src)}},
                 dst, src, layout, stream, Blocks::No);
}

template <class T>
CLAD_OUT_OF_LINE void cudaMemcpy2D_pullback(const void *dst, size_t dpitch,
                                            const void *src, size_t spitch,
                                            size_t width, size_t height,
                                            cudaMemcpyKind, T *d_dst,
                                            const detail::NonDeduced<T> *d_src,
                                            const Layout &layout = {}) {
  using namespace detail;
  reverseCopy<T>({"cudaMemcpy2D_pullback",
                  width,
                  height,
                  1,
                  {bytesOf(d_dst), dpitch},
                  {bytesOf(d_src), spitch}},
                 dst, src, layout, nullptr, Blocks::Yes);
}

template <class T>
CLAD_OUT_OF_LINE void cudaMemcpy2DAsync_pullback(
    const void *dst, size_t dpitch, const void *src, size_t spitch,
    size_t width, size_t height, cudaMemcpyKind, cudaStream_t stream, T *d_dst,
    const detail::NonDeduced<T> *d_src, const Layout &layout = {}) {
  using namespace detail;
  reverseCopy<T>({"cudaMemcpy2DAsync_pullback",
                  width,
                  height,
                  1,
                  {bytesOf(d_dst), dpitch},
                  {bytesOf(d_src), spitch}},
                 dst, src, layout, stream, Blocks::No);
}

template <class T>
CLAD_OUT_OF_LINE void
cudaMemcpy3D_pullback(const void *dst, size_t dpitch, size_t dheight,
                      const void *src, size_t spitch, size_t sheight,
                      size_t width, size_t height, size_t depth, cudaMemcpyKind,
                      T *d_dst, const detail::NonDeduced<T> *d_src,
                      const Layout &layout = {}) {
  using namespace detail;
  reverseCopy<T>({"cudaMemcpy3D_pullback",
                  width,
                  height,
                  depth,
                  {bytesOf(d_dst), dpitch, dpitch * dheight},
                  {bytesOf(d_src), spitch, spitch * sheight}},
                 dst, src, layout, nullptr, Blocks::Yes);
}

template <class T>
CLAD_OUT_OF_LINE void cudaMemcpy3DAsync_pullback(
    const void *dst, size_t dpitch, size_t dheight, const void *src,
    size_t spitch, size_t sheight, size_t width, size_t height, size_t depth,
    cudaMemcpyKind, cudaStream_t stream, T *d_dst,
    const detail::NonDeduced<T> *d_src, const Layout &layout = {}) {
  using namespace detail;
  reverseCopy<T>({"cudaMemcpy3DAsync_pullback",
                  width,
                  height,
                  depth,
                  {bytesOf(d_dst), dpitch, dpitch * dheight},
                  {bytesOf(d_src), spitch, spitch * sheight}},
                 dst, src, layout, stream, Blocks::No);
}

template <class T>
CLAD_OUT_OF_LINE void cudaMemset_pullback(const void *dst, int, size_t bytes,
                                          T *d_dst, const Layout &layout = {}) {
  using namespace detail;
  reverseCopy<T>({"cudaMemset_pullback", bytes, 1, 1, {bytesOf(d_dst)}, {}},
                 dst, nullptr, layout, nullptr, Blocks::No);
}

template <class T>
CLAD_OUT_OF_LINE void cudaMemsetAsync_pullback(const void *dst, int,
                                               size_t bytes,
                                               cudaStream_t stream, T *d_dst,
                                               const Layout &layout = {}) {
  using namespace detail;
  reverseCopy<T>(
      {"cudaMemsetAsync_pullback", bytes, 1, 1, {bytesOf(d_dst)}, {}}, dst,
      nullptr, layout, stream, Blocks::No);
}

template <class T>
CLAD_OUT_OF_LINE void
cudaMemset2D_pullback(const void *dst, size_t pitch, int, size_t width,
                      size_t height, T *d_dst, const Layout &layout = {}) {
  using namespace detail;
  reverseCopy<T>(
      {"cudaMemset2D_pullback", width, height, 1, {bytesOf(d_dst), pitch}, {}},
      dst, nullptr, layout, nullptr, Blocks::No);
}

template <class T>
CLAD_OUT_OF_LINE void
cudaMemset2DAsync_pullback(const void *dst, size_t pitch, int, size_t width,
                           size_t height, cudaStream_t stream, T *d_dst,
                           const Layout &layout = {}) {
  using namespace detail;
  reverseCopy<T>({"cudaMemset2DAsync_pullback",
                  width,
                  height,
                  1,
                  {bytesOf(d_dst), pitch},
                  {}},
                 dst, nullptr, layout, stream, Blocks::No);
}

template <class T>
CLAD_OUT_OF_LINE void
cudaMemset3D_pullback(const void *dst, size_t pitch, size_t dheight, int,
                      size_t width, size_t height, size_t depth, T *d_dst,
                      const Layout &layout = {}) {
  using namespace detail;
  reverseCopy<T>({"cudaMemset3D_pullback",
                  width,
                  height,
                  depth,
                  {bytesOf(d_dst), pitch, pitch * dheight},
                  {}},
                 dst, nullptr, layout, nullptr, Blocks::No);
}

template <class T>
CLAD_OUT_OF_LINE void
cudaMemset3DAsync_pullback(const void *dst, size_t pitch, size_t dheight, int,
                           size_t width, size_t height, size_t depth,
                           cudaStream_t stream, T *d_dst,
                           const Layout &layout = {}) {
  using namespace detail;
  reverseCopy<T>({"cudaMemset3DAsync_pullback",
                  width,
                  height,
                  depth,
                  {bytesOf(d_dst), pitch, pitch * dheight},
                  {}},
                 dst, nullptr, layout, stream, Blocks::No);
}

} // namespace clad::custom_derivatives
