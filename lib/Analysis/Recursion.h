//===- Recursion.h - Where a thread needs a stack ---------------*- C++ -*-===//

#ifndef CUCLAD_ANALYSIS_RECURSION_H
#define CUCLAD_ANALYSIS_RECURSION_H

#include "IR/IR.h"

namespace cuclad {

/// Whether \p O is a Recursion, or a call that leads to a recursive function.
inline bool recurses(Op &O) {
  return O.is(Opcode::Recursion) || (O.is(Opcode::Call) && O.Target->Recurses);
}

} // namespace cuclad

#endif
