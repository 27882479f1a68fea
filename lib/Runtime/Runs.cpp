#include "Runs.h"

namespace clad::detail {

CLAD_INLINE void Runs::remove(Extent range) {
  auto at = byEnd.upper_bound(range.base);
  while (at != byEnd.end() && at->second.range.base < range.end()) {
    auto &[family, run] = at->second;
    if (run.base < range.base)
      byEnd[range.base] = {family, {run.base, size_t(range.base - run.base)}};
    if (run.end() > range.end()) {
      run = {range.end(), size_t(run.end() - range.end())};
      return;
    }
    at = byEnd.erase(at);
  }
}

CLAD_INLINE void Runs::add(VersionRange name) {
  remove(name.range);
  if (const auto before = byEnd.find(name.range.base);
      before != byEnd.end() && before->second.family == name.family) {
    name.range = hullOf(name.range, before->second.range);
    byEnd.erase(before);
  }
  if (const auto after = byEnd.upper_bound(name.range.end());
      after != byEnd.end() && after->second.range.base == name.range.end() &&
      after->second.family == name.family)
    name.range = hullOf(name.range, after->second.range);
  byEnd[name.range.end()] = name;
}

CLAD_INLINE std::vector<VersionRange> Runs::within(Extent range) const {
  std::vector<VersionRange> found;
  for (auto at = byEnd.upper_bound(range.base);
       at != byEnd.end() && at->second.range.base < range.end(); ++at)
    found.push_back(
        {at->second.family, intersectionOf(at->second.range, range)});
  return found;
}

CLAD_INLINE std::vector<Extent> Runs::gapsIn(Extent range,
                                             size_t family) const {
  std::vector<Extent> gaps;
  char *from = range.base;
  for (const VersionRange &run : within(range))
    if (family == Unset || run.family == family) {
      if (from < run.range.base)
        gaps.push_back({from, size_t(run.range.base - from)});
      from = run.range.end();
    }
  if (from < range.end())
    gaps.push_back({from, size_t(range.end() - from)});
  return gaps;
}

} // namespace clad::detail
