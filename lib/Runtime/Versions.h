// What each range of an allocation holds between two writes. Operations are
// numbered in the order in which the host issued them.
#pragma once

#include "Allocations.h"
#include "Ranges.h"

#include <map>
#include <set>

namespace clad::detail {

struct Step;

/// In place of an operation's number, or of an offset.
inline constexpr size_t Unset = ~size_t(0);

/// A copy of a version: on a device, in the HostStore, or both.
struct Snapshot {
  /// In the order in which they leave the device when it is full.
  enum Kind : unsigned char {
    Unique,       ///< It cannot be recomputed.
    Recomputable, ///< A recorded operation can make it again.
    Displaced     ///< The program's latest data, while a replay uses its place.
  };

  Kind kind = Unique;
  bool isLent = false; ///< A pullback is about to use the block.
  Block block;
  char *data = nullptr; ///< In the block, and aligned as the version is.
  Stamp taken;
  Uses uses;
  size_t hostOffset = Unset;
};

struct Version : Extent {
  Allocation *of = nullptr;
  /// Versions of one family do not overlap. See VersionRange.
  size_t family = 0;
  size_t born = 0;     ///< The first operation that could see it.
  size_t dies = Unset; ///< The operation that overwrote it.
  /// The first operation whose pullback reads it, and the first recorded one
  /// that starts from it. The reverse sweep comes to those last.
  size_t firstPull = Unset, firstFeed = Unset;
  /// The recorded operation that can make it again, if there is one.
  Step *producer = nullptr;
  bool isResident = false; ///< A replay has put it into its allocation.
  Snapshot snapshot;

  size_t lastUse() const { return std::min(firstPull, firstFeed); }
  bool isUsed() const { return lastUse() != Unset; }
  bool isLive() const { return dies == Unset; }
  bool isStored() const {
    return snapshot.block.base || snapshot.hostOffset != Unset;
  }
  bool isAvailable() const { return isLive() || isStored(); }
  bool isInPlace() const { return isResident || (isLive() && !isStored()); }
};

/// Names the contents of a range at some time. A live version is cut in two
/// when a part of it is overwritten, so a pointer to it would not do.
struct VersionRange {
  size_t family;
  Extent range;
};

/// Disjoint versions, by address.
using VersionMap = std::map<char *, Version *>;

std::vector<Version *> overlapping(const VersionMap &map, Extent range);

class Versions : Immovable {
public:
  std::vector<Version *> piecesOf(const std::vector<VersionRange> &ranges);

  /// Adds the live contents of \p range to \p names. They must have no gaps.
  static void name(const Allocation &allocation, Extent range,
                   std::vector<VersionRange> &names);

  /// \p range, widened so as not to leave a sliver of a live version at either
  /// end, such as a stencil's border. Each would cost a copy of its own. If it
  /// \p absorbs, it takes in small versions that only touch it too.
  static Extent widen(const Allocation &allocation, Extent range, bool absorbs);

  /// \p range, which has no live version, widened as far as that holds.
  static Extent gapAround(const Allocation &allocation, Extent range);

  /// Makes a live version end at each end of \p range, unless it is displaced.
  void cut(Allocation &allocation, Extent range);

  /// Gives a version to each part of \p range that has none.
  void fill(Allocation &allocation, Extent range, size_t now);

  void retire(Version &version, size_t now);

  const std::set<Allocation *> &withLiveVersions() const { return versioned; }

private:
  using Store = std::map<std::pair<size_t, char *>, Version>;

  Store::iterator firstIn(const VersionRange &name);
  bool holds(Store::iterator at, const VersionRange &name) const;
  void add(const Version &version);

  Store all; ///< By family and address.
  size_t families = 0;
  std::set<Allocation *> versioned;
};

} // namespace clad::detail
