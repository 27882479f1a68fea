//===- Placement.h - Which operations become statements ---------*- C++ -*-===//

#ifndef CUCLAD_EMIT_PLACEMENT_H
#define CUCLAD_EMIT_PLACEMENT_H

#include "IR/IR.h"

#include "llvm/ADT/DenseSet.h"

namespace cuclad {

/// An operation is either a statement, or is written out inside each statement
/// that needs its value.
class Placement {
public:
  explicit Placement(Function &F);

  bool isInline(const Op &O) const { return Inline.contains(&O); }
  bool isInline(const Value *V) const {
    return V->producer() && isInline(*V->Def);
  }
  /// Whether \p O is an If that can be written as `c ? a : b`.
  bool isTernary(const Op &O) const { return Ternaries.contains(&O); }
  bool hasStatements(Region &R) const;

  /// Whether a statement may read \p V after \p Position, which is in \p R.
  bool isLive(const Value *V, unsigned Position, Region *R) const;

private:
  void measure(Region &R);
  bool fitsExpression(Region &R) const;
  void place(Region &R);
  bool mayInline(Op &O, ArrayRef<Op *> At) const;
  SmallVector<Op *, 2> sitesOf(const Value *V) const;

  llvm::DenseSet<const Op *> Inline, Ternaries;
  /// The operators in an operation's text, if its operands are inline too.
  DenseMap<const Op *, unsigned> Sizes;
  /// The statements in which an inline operation appears.
  DenseMap<const Op *, SmallVector<Op *, 2>> Sites;
  /// The sorted positions of the operations that change memory.
  std::vector<unsigned> Writes;
  mutable DenseMap<const Value *, SmallVector<unsigned, 2>> Uses;
};

/// Whether \p O only moves a loop's counter on for the next trip.
bool isCounterStep(const Op &O);

} // namespace cuclad

#endif
