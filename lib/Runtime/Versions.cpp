#include "Versions.h"

namespace clad::detail {

CLAD_INLINE std::vector<Version *> overlapping(const VersionMap &map,
                                               Extent range) {
  std::vector<Version *> found;
  auto at = map.upper_bound(range.base);
  if (at != map.begin() && std::prev(at)->second->overlaps(range))
    --at;
  for (; at != map.end() && at->first < range.end(); ++at)
    found.push_back(at->second);
  return found;
}

CLAD_INLINE Version *liveAt(const Allocation &allocation, char *p) {
  const auto above = allocation.live.upper_bound(p);
  Version *below =
      above == allocation.live.begin() ? nullptr : std::prev(above)->second;
  return below && below->contains(p) ? below : nullptr;
}

CLAD_INLINE bool Versions::holds(Store::iterator at,
                                 const VersionRange &name) const {
  return at != all.end() && at->second.family == name.family &&
         at->second.overlaps(name.range);
}

CLAD_INLINE Versions::Store::iterator
Versions::firstIn(const VersionRange &name) {
  const auto above = all.upper_bound({name.family, name.range.base});
  return above != all.begin() && holds(std::prev(above), name)
             ? std::prev(above)
             : above;
}

CLAD_INLINE std::vector<Version *>
Versions::piecesOf(const std::vector<VersionRange> &ranges) {
  std::vector<Version *> pieces;
  for (const VersionRange &name : ranges)
    for (auto at = firstIn(name); holds(at, name); ++at)
      pieces.push_back(&at->second);
  return pieces;
}

CLAD_INLINE void Versions::name(const Allocation &allocation, Extent range,
                                std::vector<VersionRange> &names) {
  const size_t before = names.size();
  for (const Version *version : overlapping(allocation.live, range)) {
    const Extent part = intersectionOf(*version, range);
    if (names.size() > before && names.back().family == version->family)
      names.back().range.bytes += part.bytes;
    else
      names.push_back({version->family, part});
  }
}

CLAD_INLINE Extent Versions::widen(const Allocation &allocation, Extent range,
                                   bool absorbs) {
  Extent wide = range;
  for (char *edge : {range.base - absorbs, range.end() - !absorbs})
    if (const Version *version = liveAt(allocation, edge);
        version &&
        hullOf(range, *version).bytes <= range.bytes + range.bytes / 2)
      wide = hullOf(wide, *version);
  return wide;
}

CLAD_INLINE Extent Versions::gapAround(const Allocation &allocation,
                                       Extent range) {
  const auto above = allocation.live.lower_bound(range.base);
  char *from = above == allocation.live.begin()
                   ? allocation.base
                   : std::prev(above)->second->end();
  char *to = above == allocation.live.end() ? allocation.end() : above->first;
  return {from, size_t(to - from)};
}

CLAD_INLINE void Versions::add(const Version &version) {
  Version &added = all.emplace(std::pair(version.family, version.base), version)
                       .first->second;
  added.of->live.emplace(added.base, &added);
  versioned.insert(added.of);
}

CLAD_INLINE void Versions::cut(Allocation &allocation, Extent range) {
  for (char *at : {range.base, range.end()}) {
    Version *left = liveAt(allocation, at);
    if (!left || left->base == at || left->isStored())
      continue;
    Version right = *left;
    right.base = at;
    right.bytes = left->end() - at;
    add(right);
    left->bytes -= right.bytes;
  }
}

CLAD_INLINE void Versions::fill(Allocation &allocation, Extent range,
                                size_t now) {
  auto fillGap = [&](char *from, char *to) {
    if (from >= to)
      return;
    Version made;
    static_cast<Extent &>(made) = {from, size_t(to - from)};
    made.of = &allocation;
    made.born = now;
    // Rows that are appended one by one then need only one name.
    const Version *before = liveAt(allocation, from - 1);
    const VersionRange joined = {before ? before->family : 0, made};
    made.family =
        before && !holds(firstIn(joined), joined) ? before->family : ++families;
    add(made);
  };
  char *from = range.base;
  for (const Version *version : overlapping(allocation.live, range)) {
    fillGap(from, version->base);
    from = version->end();
  }
  fillGap(from, range.end());
}

CLAD_INLINE void Versions::retire(Version &version, size_t now) {
  version.dies = now;
  version.of->live.erase(version.base);
  if (version.of->live.empty())
    versioned.erase(version.of);
}

} // namespace clad::detail
