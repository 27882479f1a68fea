//===- Holes.h - Putting a pattern together ---------------------*- C++ -*-===//

#ifndef CUCLAD_LOWER_HOLES_H
#define CUCLAD_LOWER_HOLES_H

#include "IR/IR.h"

#include "llvm/ADT/StringExtras.h"

namespace cuclad {

inline std::string hole(size_t Index, char Sign = '$') {
  return Sign + std::to_string(Index);
}

/// Collects the operands of a pattern as its text is put together.
struct Holes {
  SmallVector<Value *> Operands;

  std::string operator()(Value *V, char Sign = '$') {
    Operands.push_back(V);
    return hole(Operands.size() - 1, Sign);
  }
};

inline std::string list(ArrayRef<std::string> Items) {
  return llvm::join(Items, ", ");
}

/// `$2, $3` for operand 2 of \p O and those after it.
inline std::string holesFrom(size_t First, const Op &O) {
  SmallVector<std::string> All;
  for (size_t I = First; I < O.operands().size(); ++I)
    All.push_back(hole(I));
  return list(All);
}

/// \p Text as a string literal in a pattern.
inline std::string literal(StringRef Text) {
  return escapePattern(quote(Text));
}

} // namespace cuclad

#endif
