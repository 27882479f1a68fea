//===- MathRules.h - Derivatives of the math library ------------*- C++ -*-===//

#ifndef CUCLAD_REVERSE_MATHRULES_H
#define CUCLAD_REVERSE_MATHRULES_H

#include "IR/Builder.h"

namespace cuclad {

/// The share of the adjoint \p Seed of \p Call's result that goes to operand
/// \p Index, or null if it has no derivative. \p Primal gives the value that an
/// operand or the result had.
Value *mathAdjoint(Builder &B, Op &Call, unsigned Index, Value *Seed,
                   llvm::function_ref<Value *(Value *)> Primal);

} // namespace cuclad

#endif
