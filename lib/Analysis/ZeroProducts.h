//===- ZeroProducts.h - Products in which zero wins -------------*- C++ -*-===//

#ifndef CUCLAD_ANALYSIS_ZEROPRODUCTS_H
#define CUCLAD_ANALYSIS_ZEROPRODUCTS_H

#include "IR/IR.h"

#include <cmath>

namespace cuclad {

/// Whether \p O is a product that is zero when either factor is, or a quotient
/// that is zero when its numerator is, where C++'s operator could give a NaN.
inline bool absorbsZero(const Op &O) {
  return O.is(Opcode::Mul, Opcode::Div) && O.IsAdjoint &&
         O.result()->Ty->isReal() && llvm::none_of(O.operands(), [](Value *V) {
           return V->isConstant() && std::isnormal(V->Real);
         });
}

} // namespace cuclad

#endif
