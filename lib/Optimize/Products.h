//===- Products.h - Products in which zero wins -----------------*- C++ -*-===//

#ifndef CUCLAD_OPTIMIZE_PRODUCTS_H
#define CUCLAD_OPTIMIZE_PRODUCTS_H

#include "Analysis/ZeroProducts.h"

namespace cuclad {

/// Spells out each of absorbsZero. Until then they are a Mul or a Div like any
/// other. If \p ForSpeed, long runs of them are first tried with the operators.
void lowerProducts(Function &F, bool ForSpeed);

} // namespace cuclad

#endif
