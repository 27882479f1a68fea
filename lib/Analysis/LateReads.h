//===- LateReads.h - Reads that may see a kernel's own writes ---*- C++ -*-===//

#ifndef CUCLAD_ANALYSIS_LATEREADS_H
#define CUCLAD_ANALYSIS_LATEREADS_H

#include "IR/IR.h"

namespace cuclad {

/// The parameters through which a kernel may read a real that it has written
/// through another, if the two overlap. Each mask has a bit for each pointer.
struct LateReads {
  uint64_t Always = 0;
  /// Not if they are equal, as for `out[i] = f(in[i])` in a loop over `i`.
  uint64_t IfShifted = 0;
};

LateReads findLateReads(Function &Kernel);

} // namespace cuclad

#endif
