// The reverse of a launch.
#pragma once

#include "KernelLaunch.h"
#include "Run.h"

namespace clad {

/// Reverses the latest launch of a Run that has not been reversed yet:
///
///   clad::Pullback p(_run);
///   if (p.fast())
///     p.start(k_pullback, p.primal<double>(0), a, p.adjoint<double>(0),
///             p.sum<double>(0));
///   else if (p.general())
///     ...
///   p.finish();
///   _d_a += p.result<double>(0);
///
/// Neither variant runs if the launch itself failed.
class Pullback : public detail::GeneratedLaunch {
public:
  explicit Pullback(Run &run);

  /// Buffer i as it was before the launch.
  template <class T> T *primal(size_t i) const {
    return static_cast<T *>(primalAt(i));
  }

  template <class T> T *adjoint(size_t i) const {
    return static_cast<T *>(adjointAt(i));
  }

  /// A zeroed cell in device memory, for the adjoint of an argument by value.
  template <class T> T *sum(size_t i) {
    static_assert(sizeof(T) <= sizeof(Cell));
    return static_cast<T *>(cellAt(i));
  }

  /// What the kernel added to sum(i). Waits for it, and is valid from finish
  /// until the next Pullback.
  template <class T> T result(size_t i) const {
    const Cell bits = resultAt(i);
    T value = T();
    std::memcpy(detail::addressOf(value), &bits, sizeof(T));
    return value;
  }

  /// Adds \p scale times that to \p total without waiting. See Run::total.
  template <class T> void addLater(size_t i, double scale, double *total) {
    addLaterAt(i, std::is_same_v<T, float>, scale, total);
  }

  using Cell = unsigned long long;

private:
  void *primalAt(size_t i) const;
  void *adjointAt(size_t i) const;
  void *cellAt(size_t i);
  Cell resultAt(size_t i) const;
  void addLaterAt(size_t i, bool isFloat, double scale, double *total);
};

} // namespace clad
