//===- Ties.h - Comparisons that are a maximum or a minimum -----*- C++ -*-===//

#ifndef CUCLAD_AD_REVERSE_TIES_H
#define CUCLAD_AD_REVERSE_TIES_H

#include "IR/IR.h"

namespace cuclad {

struct Ties {
  using Equalities = SmallVector<std::pair<Value *, Value *>, 2>;

  /// Each Select that gives half of its adjoint to either arm where both values
  /// of each of these pairs are equal.
  DenseMap<const Op *, Equalities> Shared;
  /// Calls such as `fabs` and `fmax` that take one side at a tie: whether their
  /// first argument then counts as the greater.
  DenseMap<const Op *, bool> Sided;
};

/// Finds the choices that are a maximum, a minimum or an absolute value, and
/// makes each a Select. No value of \p F changes.
Ties findTies(Function &F);

} // namespace cuclad

#endif
