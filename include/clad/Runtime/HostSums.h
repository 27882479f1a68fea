// Sums of 16-bit adjoints in host code, whose buffers have no known length.
#pragma once

#include "Storage.h"

namespace clad {
namespace detail {

/// Adds to a 16-bit \p adjoint, which is \p sum rounded unless something else
/// has changed it.
template <class T>
CLAD_HOST_DEVICE void addThrough(float &sum, T &adjoint, float term) {
  sum = (float(T(sum)) == float(adjoint) ? sum : float(adjoint)) + term;
  adjoint = T(sum);
}

} // namespace detail

/// The shadow of memory without adjoints, where others have theirs in float. It
/// is far from any address, and stays so under a pointer's arithmetic.
CLAD_HOST_DEVICE inline char *no_shadow() {
  return reinterpret_cast<char *>(size_t(5) << 61);
}

CLAD_HOST_DEVICE inline bool is_shadow(const volatile void *p) {
  return reinterpret_cast<size_t>(p) >> 62 != 2;
}

/// Remembers each sum in float, by its address.
class HostSums : detail::Immovable {
public:
  HostSums();
  ~HostSums();

  /// The one that the adjoints of copies add through, if there is one.
  static HostSums *ofCopies();
  void serveCopies();

  template <class T> void add(T *p, float term) {
    const size_t index = reinterpret_cast<size_t>(p) / sizeof(T);
    if (!latest.sums || latest.number != index / PageSums)
      latest = find(index / PageSums);
    detail::addThrough(latest.sums[index % PageSums],
                       *const_cast<std::remove_cv_t<T> *>(p), term);
  }

private:
  static constexpr size_t PageSums = 1 << 14;

  struct Page {
    size_t number;
    float *sums;
  };

  Page find(size_t number);

  struct Pages;
  Pages *pages;
  Page latest{};
};

} // namespace clad
