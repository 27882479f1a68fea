//===- Caches.h - Work that is skipped if an input repeats ------*- C++ -*-===//

#ifndef CUCLAD_ANALYSIS_CACHES_H
#define CUCLAD_ANALYSIS_CACHES_H

#include "Analysis/Activity.h"

namespace cuclad {

/// The kernel that a launch starts, prepared for derivatives of the marked
/// arguments. Null if it is not known.
using KernelViewer = llvm::function_ref<Function *(Op &, ArrayRef<bool>)>;

/// What an earlier call left is a constant. So a function that tests whether
/// its input equals the one that it kept, and then reuses a result, loses that
/// result's derivative. Returns such tests, and the calls that may hold one.
/// With \p View it follows them into kernels, and out again.
SmallVector<Op *> findCacheTests(Function &F, const PointsTo &Pointers,
                                 const Activity &Active,
                                 KernelViewer View = nullptr);

} // namespace cuclad

#endif
