//===- Ranges.h - The bytes that a launch reads and writes ------*- C++ -*-===//

#ifndef CUCLAD_ANALYSIS_RANGES_H
#define CUCLAD_ANALYSIS_RANGES_H

#include "IR/IR.h"

#include "clad/Runtime/RangeProgram.h"

namespace cuclad {

/// A program that bounds the offsets at which \p Kernel uses each of its
/// pointer parameters. Only a launch knows the dimensions and the integer
/// arguments, so the run time evaluates it. A pointer that does anything but
/// lead to loads and stores, as by being compared or kept in memory, has no
/// bounds.
clad::RangeProgram findRanges(Function &Kernel);

} // namespace cuclad

#endif
