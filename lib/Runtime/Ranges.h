// The bytes that one launch may read and write through each pointer argument.
#pragma once

#include "clad/Runtime/KernelPlan.h"

#include <array>

namespace clad::detail {

/// The integers from `low` to `high`. There are none if `low` is greater.
struct Interval {
  /// As a bound, this or its negative means that there is none.
  static constexpr long Infinite = 1L << 61;

  long low, high;

  bool isEmpty() const { return low > high; }
};

/// The least extent that holds both. An empty one counts for nothing.
Extent hullOf(Extent a, Extent b);
Extent intersectionOf(Extent a, Extent b);

class LaunchRanges {
public:
  /// \p kernel must outlive this.
  LaunchRanges(const KernelNeeds &kernel, const LaunchConfig &config,
               Integers integers);

  /// For pointer argument \p i, if it is \p p, which leads into \p whole. An
  /// adjoint's range is found from its own pointer in the same way.
  Extent read(size_t i, const volatile void *p, Extent whole) const;
  Extent written(size_t i, const volatile void *p, Extent whole) const;
  Extent touched(size_t i, const volatile void *p, Extent whole) const {
    return hullOf(read(i, p, whole), written(i, p, whole));
  }

private:
  const KernelNeeds &needs;
  std::array<Interval, RangeProgram::MaxSteps> results;
};

} // namespace clad::detail
