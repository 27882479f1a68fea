//===- Arguments.h - Calling a rule in a function's place -------*- C++ -*-===//

#ifndef CUCLAD_AD_RULES_ARGUMENTS_H
#define CUCLAD_AD_RULES_ARGUMENTS_H

#include "IR/Builder.h"

namespace cuclad {

/// How many of \p Target's first parameters are for an object that it makes,
/// and so are no arguments of a `_pushforward` or a `_reverse_forw`.
unsigned countResults(const Callee &Target);

/// Calls \p Rule with the \p Arguments of \p Target and then \p Derivatives,
/// one for each that countResults leaves. Its other parameters get new
/// variables: its result and a tag before those, or \p After of them after.
/// Returns the call.
Op &callInPlaceOf(Builder &B, const Callee &Target, Callee &Rule,
                  ArrayRef<Value *> Arguments, ArrayRef<Value *> Derivatives,
                  unsigned After = 0);

} // namespace cuclad

#endif
