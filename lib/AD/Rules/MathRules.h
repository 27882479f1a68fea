//===- MathRules.h - Derivatives of the math library ------------*- C++ -*-===//

#ifndef CUCLAD_AD_RULES_MATHRULES_H
#define CUCLAD_AD_RULES_MATHRULES_H

#include "IR/Builder.h"

namespace cuclad {

/// The share of the adjoint \p Seed of \p Call's result that goes to operand
/// \p Index, or null if it has no derivative. \p Primal gives the value that an
/// operand or the result had. A tie is shared, unless \p FirstIsGreater is set.
Value *mathAdjoint(Builder &B, Op &Call, unsigned Index, Value *Seed,
                   std::optional<bool> FirstIsGreater,
                   llvm::function_ref<Value *(Value *)> Primal);

/// Whether there is a rule for the math library's function \p Name.
bool hasMathRule(StringRef Name);
bool hasMathRule(const Op &Call);

/// Whether \p Call has no derivative for any argument, like `floor`.
bool isFlat(const Op &Call);

/// Whether \p O is a call of reals with a kink where its two arguments are
/// equal, or where its one is zero.
bool hasKinkAtTie(const Op &O);

} // namespace cuclad

#endif
