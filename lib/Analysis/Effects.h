//===- Effects.h - Which writes may change what a read sees -----*- C++ -*-===//

#ifndef CUCLAD_ANALYSIS_EFFECTS_H
#define CUCLAD_ANALYSIS_EFFECTS_H

#include "Analysis/PointsTo.h"

namespace cuclad {

/// In a kernel, program order covers the other threads too: without a race,
/// their writes are ordered against this one's reads by a barrier.
class Effects {
public:
  struct Access {
    Op *By;
    ObjectSet Objects;
    /// The scalar type, if the operation has one.
    const Type *Ty;
  };

  /// With \p Disjoint, the parameters are known to point to different buffers.
  Effects(Function &F, const PointsTo &Pointers, bool Disjoint);

  std::vector<Access> Reads, Writes;

  Access readOf(Op &O) const;
  bool mayAlias(const Access &A, const Access &B) const;

  /// Whether one of \p Others may touch the same memory after \p First ran.
  /// With \p Within, only until the current trip of that loop ends.
  bool isFollowedBy(const Access &First, ArrayRef<Access> Others,
                    const Op *Within = nullptr) const;
  bool mayBeOverwritten(const Access &Read, const Op *Within = nullptr) const {
    return isFollowedBy(Read, Writes, Within);
  }

private:
  void classifyObjects();

  const PointsTo &Pointers;
  bool Disjoint;
  /// Classes of objects, each with all that one of them may be.
  SmallVector<std::pair<ObjectSet, ObjectSet>, 0> Overlaps;
};

} // namespace cuclad

#endif
