//===- Merging.h - Pointers from outside that may meet ----------*- C++ -*-===//
//
// Only a run can tell whether two pointers that were set before the call lead
// to the same memory. A gradient that takes them for one is right either way,
// as it finds their shadows by address. But it gives shadows to constants too.
//
//===----------------------------------------------------------------------===//

#ifndef CUCLAD_ANALYSIS_MERGING_H
#define CUCLAD_ANALYSIS_MERGING_H

#include "Analysis/PointsTo.h"

namespace cuclad {

/// The unrequested objects that are taken for one another.
struct Merging {
  Merging() = default;
  /// \p OnHost merges what host code reads and writes, and \p OnDevices what
  /// kernels and copies are given. Both together merge each kind with the
  /// other.
  Merging(Function &F, const PointsTo &Pointers, ArrayRef<bool> Requested,
          bool OnHost, bool OnDevices);

  /// \p Objects, and what else an access to them may reach.
  ObjectSet around(const ObjectSet &Objects, bool ByHost) const;

  /// For the host's accesses alone, and for all.
  ObjectSet ForHost, ForAll;
  /// Those of ForHost that are distinct variables, and so differ from each
  /// other.
  ObjectSet Variables;
};

/// Whether \p O is given pointers that a device is to follow.
bool handsToDevice(const Op &O);

/// Whether the caller, or an earlier call, may have a pointer to \p O.
bool isFromOutside(const Object &O);

/// Whether host code can look up the shadow of \p O, which is from outside.
/// What an unseen function returns may lie where other memory has lain.
bool hasLastingAddress(const Object &O);

/// The function's own objects that it may reach by way of memory from outside,
/// which has no shadow to hold their shadows' addresses.
ObjectSet findPublished(Function &F, const PointsTo &Pointers,
                        ArrayRef<bool> Requested);

} // namespace cuclad

#endif
