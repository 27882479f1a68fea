//===- Holes.h - Putting a pattern together ---------------------*- C++ -*-===//

#ifndef CUCLAD_AD_REVERSE_HOLES_H
#define CUCLAD_AD_REVERSE_HOLES_H

#include "IR/IR.h"

#include "llvm/ADT/StringExtras.h"

namespace cuclad {

/// Collects the operands of a pattern as its text is put together.
struct Holes {
  SmallVector<Value *> Operands;

  std::string operator()(Value *V, char Sign = '$') {
    Operands.push_back(V);
    return Sign + std::to_string(Operands.size() - 1);
  }
};

inline std::string list(ArrayRef<std::string> Items) {
  return llvm::join(Items, ", ");
}

} // namespace cuclad

#endif
