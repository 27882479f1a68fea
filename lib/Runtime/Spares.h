// The function's frees wait for the end of the call. So that a loop which
// allocates at each step does not collect buffers, it is given the same again.
#pragma once

#include "Allocations.h"

namespace clad::detail {

class Spares {
public:
  void noteAllocated(const Allocation &allocation);

  /// The function has freed \p allocation, which was its own.
  void add(Allocation &allocation);

  /// Removes the smallest that \p suits and holds \p bytes without much waste.
  Allocation *take(size_t bytes,
                   const std::function<bool(const Allocation &)> &suits);

  /// What to allocate for \p bytes: more, if a spare is a little too small.
  size_t roomFor(size_t bytes) const;

  /// How much more device memory there is than the original would have had at
  /// its peak.
  size_t excessBytes() const { return allocated - peakInUse; }

private:
  void use(const Allocation &allocation);

  std::multimap<size_t, Allocation *> bySize;
  size_t allocated = 0, inUse = 0, peakInUse = 0;
};

} // namespace clad::detail
