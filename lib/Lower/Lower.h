//===- Lower.h - From operations to calls of the run time -------*- C++ -*-===//
//
// This folder alone knows how the run time is spelled.
//
//===----------------------------------------------------------------------===//

#ifndef CUCLAD_LOWER_LOWER_H
#define CUCLAD_LOWER_LOWER_H

#include "IR/Request.h"

namespace cuclad {

/// Gives each operation that the run time carries out its pattern, and declares
/// what those patterns share. Only outline and printing may follow. Generated
/// kernels must have their names by now.
void lowerToRuntime(Function &F, Side Where, Reporter &Source);

constexpr unsigned DefaultPartSize = 1500;

/// Splits a long host function, once it is lowered, into Outlined parts of
/// about
/// \p PartSize instructions.
void outline(Function &F, unsigned PartSize);

/// The declaration that a CallPullback needs if another file defines its
/// pullback.
std::string declareImported(const Op &Call, Side Where);

} // namespace cuclad

#endif
