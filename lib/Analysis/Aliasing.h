//===- Aliasing.h - Memory from outside, under two names --------*- C++ -*-===//
//
// Unless they are merged, Activity takes two pointers from outside to lead to
// different memory. This finds the accesses for which that matters, in host
// code.
//
//===----------------------------------------------------------------------===//

#ifndef CUCLAD_ANALYSIS_ALIASING_H
#define CUCLAD_ANALYSIS_ALIASING_H

#include "Analysis/Activity.h"

namespace cuclad {

class Aliasing {
public:
  struct Access {
    enum Extent {
      /// As many bytes as the operation says.
      Exact,
      /// Anything in the pointer's allocation.
      Buffer,
      /// What the pointers in that allocation lead to.
      Table,
      /// A call reaches it in a way that no operand shows.
      Hidden
    };

    Op *By;
    Extent Covers;
    /// Which operand points to it, unless Variable is set.
    unsigned Operand = 0;
    const Symbol *Variable = nullptr;
  };

  /// Accesses that differ only in where they stand.
  struct Group {
    ObjectSet Objects;
    bool IsVaried, IsOnDevice;
    /// The run time finds its shadow by its address, whatever the name.
    bool HasShadowByAddress;
    std::vector<Access> Members = {};
  };

  Aliasing(Function &F, const PointsTo &Pointers, const Activity &Active);

  /// Writes of reals, and the reads of reals that matter.
  std::vector<Group> Writes, Reads;

  /// Whether \p By, of \p Write, brings a derivative or may replace one.
  bool matters(const Group &Write, const Op &By, const Group &Read) const;
  /// Whether a derivative is lost if \p Read gets what \p Write left.
  bool mayClash(const Group &Write, const Group &Read) const;

  bool isRequested(const Group &G) const;
  /// The calls that take part in a clash.
  llvm::DenseSet<const Op *> clashingCalls() const;

private:
  void add(Access Made, bool IsWrite, const ObjectSet &Objects, bool IsVaried,
           bool IsOnDevice);
  void addCall(Op &O);
  void addTables(Op &Launch);
  void visit(Op &O);
  bool mayOverlap(const Object &A, const Object &B) const;

  Function &F;
  const PointsTo &Pointers;
  const Activity &Active;
  /// See findPublished.
  ObjectSet Published;
};

/// Whether some access of \p Later may run after \p Earlier.
bool mayFollow(const Aliasing::Group &Later, const Op &Earlier);
bool mayFollow(const Op &Later, const Aliasing::Group &Earlier);

} // namespace cuclad

#endif
