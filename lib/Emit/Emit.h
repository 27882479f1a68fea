//===- Emit.h - From the IR to CUDA text ------------------------*- C++ -*-===//

#ifndef CUCLAD_EMIT_EMIT_H
#define CUCLAD_EMIT_EMIT_H

#include "IR/IR.h"

namespace cuclad {

/// The definition of \p F. \p Heading is all that precedes the parameter list.
/// With \p Restricts, pointer parameters are declared `__restrict__`.
std::string printFunction(Function &F, const std::string &Heading,
                          bool Restricts = false);

/// The declaration of a parameter that C++ passes as \p P says.
std::string spellParameter(const Parameter &P);

} // namespace cuclad

#endif
