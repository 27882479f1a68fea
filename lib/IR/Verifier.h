//===- Verifier.h - Invariants of the IR ------------------------*- C++ -*-===//

#ifndef CUCLAD_IR_VERIFIER_H
#define CUCLAD_IR_VERIFIER_H

#include "IR/IR.h"

namespace cuclad {

struct Fault {
  Fault(Op &O, const std::string &What)
      : At(&O), Message("in " + nameOf(O.Code).str() + ", " + What) {}

  Op *At;
  std::string Message;
};

/// The first operation with an operand of the wrong type, or with \p InScope
/// one that it cannot see. Numbers the operations.
std::optional<Fault> findFault(Function &F, bool InScope = true);

/// Aborts with a dump if there is such a fault.
void verify(Function &F, StringRef After);

// Shapes.cpp

/// The first operation that lacks what its opcode calls for, such as an operand
/// or a region. The builder makes none, but text may.
std::optional<Fault> findMisshapen(Function &F);

} // namespace cuclad

#endif
