// The adjoints of memcpy, memmove and memset. See CopyPullbacks.h.
#pragma once

#include "Region.h"

namespace clad {
namespace detail {

/// An adjoint that is its own primal asks for a shadow, which ordinary host
/// memory does not have. A program may mix CUDA and plain files, so the two
/// forms have different names, and the pullbacks take them as a parameter.
#if CLAD_HAS_CUDA
struct TrackedShadows {
  static char *resolve(const volatile void *adjoint, const void *primal);
};
using HostShadows = TrackedShadows;
#else
struct NoShadows {
  static char *resolve(const volatile void *adjoint, const void *primal) {
    return adjoint == primal ? nullptr : bytesOf(adjoint);
  }
};
using HostShadows = NoShadows;
#endif

} // namespace detail

namespace custom_derivatives {

/// Right for overlapping regions too.
template <class T, class Shadows = detail::HostShadows>
void memcpy_pullback(const void *dst, const void *src, size_t bytes, T *d_dst,
                     const detail::NonDeduced<T> *d_src,
                     const Layout &layout = {}) {
  using namespace detail;
  const Region region{"memcpy",
                      bytes,
                      1,
                      1,
                      {Shadows::resolve(d_dst, dst)},
                      {Shadows::resolve(d_src, src)}};
  if constexpr (std::is_same_v<NumberIn<T>, char>)
    reverseHostCopy(
        region, layout,
        {hostPasses<char>(), hostPasses<float>(), hostPasses<double>()});
  else
    reverseHostCopy(region, layout, {hostPasses<NumberIn<T>>()});
}

template <class T, class Shadows = detail::HostShadows>
void memset_pullback(const void *dst, int, size_t bytes, T *d_dst,
                     const Layout &layout = {}) {
  memcpy_pullback<T, Shadows>(dst, nullptr, bytes, d_dst, nullptr, layout);
}

} // namespace custom_derivatives
} // namespace clad
