//===- Passes.h - Passes that make a gradient faster ------------*- C++ -*-===//

#ifndef CUCLAD_OPTIMIZE_PASSES_H
#define CUCLAD_OPTIMIZE_PASSES_H

#include "Normalize/Passes.h"

namespace cuclad {

/// Tells the user what was done to an operation.
using Remarker = llvm::function_ref<void(const Op &, StringRef)>;

/// Whether no pragma limits how far \p Loop is unrolled.
inline bool mayUnrollFully(const Op &Loop) {
  return !Loop.Unrolling || Loop.Unrolling == UnrollFully;
}
/// Replaces \p Loop, whose trips are bounded, by copies of its body.
void unroll(Context &Ctx, Op &Loop);

/// Unrolls loops of a few trips over the components of a vector or the corners
/// of a cell, which may then leave memory or be seen to be neighbours.
void unrollComponentLoops(Function &F);

/// Unrolls the loops that keep small local arrays from leaving memory.
void unrollArrayLoops(Function &F, Remarker Report);

/// Reads `end[i]` before `for (...; k < end[i]; ...)`, which is then seen to be
/// counted. The parameters must point to different buffers.
void hoistBounds(Function &F);

struct CellOptions {
  /// An entry for each parameter.
  ArrayRef<bool> Requested;
  bool InKernel;
  /// The parameters are known to point to different buffers.
  bool Disjoint;
  /// It is a pullback, which leaves out an update that nothing reads.
  bool OmitsResults;
};

/// Holds words that a loop updates in place in variables, until it ends.
void holdCells(Function &F, const CellOptions &Given, Remarker Report);

/// How many threads of \p Kernel a multiprocessor should have room for, or zero
/// to leave that to ptxas.
unsigned residentThreadsFor(Function &Kernel);

/// Asks for short loops of known length to be unrolled, which lets their loads
/// overlap and their sums merge. A loop's Text is such a pragma.
void markShortLoops(Function &F);

/// Lets a host loop go on without the adjoints of its kernels' arguments by
/// value, if it only sums them.
void postponeSums(Function &F, Remarker Report);

/// Drops the user's pragma from a loop that the compiler could not unroll, and
/// would warn of.
void dropFutilePragmas(Function &F);

/// Tells ptxas after each recursion that the warp may have come apart.
void expectDivergence(Function &F);

} // namespace cuclad

#endif
