//===- Products.h - Products in which zero wins -----------------*- C++ -*-===//

#ifndef CUCLAD_OPTIMIZE_PRODUCTS_H
#define CUCLAD_OPTIMIZE_PRODUCTS_H

#include "IR/IR.h"

namespace cuclad {

/// Whether \p O is a product that is zero when either factor is, or a quotient
/// that is zero when its numerator is, where C++'s operator could give a NaN.
bool absorbsZero(const Op &O);

/// Spells those operations out. Until then they are a Mul or a Div like any
/// other. If \p ForSpeed, long runs of them are first tried with the operators.
void lowerProducts(Function &F, bool ForSpeed);

} // namespace cuclad

#endif
