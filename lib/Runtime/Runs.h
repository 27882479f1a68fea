// An array may be written row by row, and read whole at each step. It then has
// a version for each row, and no step may take the time to visit them all.
#pragma once

#include "Versions.h"

namespace clad::detail {

/// A set of versions in one allocation. Neighbours of one family are one entry.
class Runs {
public:
  /// Replaces whatever was in that range.
  void add(VersionRange name);
  void remove(Extent range);

  /// The entries within \p range, in order.
  std::vector<VersionRange> within(Extent range) const;

  /// The parts of \p range that have no entry, or none of \p family.
  std::vector<Extent> gapsIn(Extent range, size_t family = Unset) const;

private:
  std::map<char *, VersionRange> byEnd;
};

} // namespace clad::detail
