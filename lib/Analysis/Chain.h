//===- Chain.h - The values that a loop's variable takes --------*- C++ -*-===//

#ifndef CUCLAD_ANALYSIS_CHAIN_H
#define CUCLAD_ANALYSIS_CHAIN_H

#include "IR/IR.h"

namespace cuclad {

/// All that a variable is during one trip, through branches and inner loops.
/// Each value is the Arg, a choice between others, or a *step* from one other.
struct Chain {
  Value *Arg;
  llvm::SetVector<Value *> Values, Steps;
  /// What else the values are used for: the Arg or result that one becomes, or
  /// else the operation that reads it.
  SmallVector<Value *> Copies;
  SmallVector<Op *> Readers;

  bool contains(Value *V) const { return Values.contains(V); }
  /// Which operand of \p Step is the variable.
  unsigned slotIn(const Op &Step) const;
};

/// Null unless every path through a trip leads from \p Arg to its next value by
/// operations that \p IsStep accepts, given which operand the variable is.
std::optional<Chain>
chainOf(Value *Arg, llvm::function_ref<bool(const Op &, unsigned)> IsStep);

/// Whether \p O gives its operand \p Slot plus other terms.
bool addsTo(const Op &O, unsigned Slot);

/// The values that \p V is one of, if control flow or a Select chooses it.
SmallVector<Value *, 2> choicesOf(const Value *V);

/// Whether \p O calls the math function \p Name, in float or in double.
bool callsMath(const Op &O, StringRef Name);

} // namespace cuclad

#endif
