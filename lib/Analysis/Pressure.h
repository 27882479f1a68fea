//===- Pressure.h - How many registers a function needs ---------*- C++ -*-===//

#ifndef CUCLAD_ANALYSIS_PRESSURE_H
#define CUCLAD_ANALYSIS_PRESSURE_H

#include "IR/IR.h"

namespace cuclad {

/// A guess: the most 32-bit words of reals that are live at once in a loop.
uint64_t guessRealsInLoops(Function &F);
/// The same for the rest of \p F, less the values that all threads share.
uint64_t guessRealsOutsideLoops(Function &F);

} // namespace cuclad

#endif
