//===- Caches.h - Work that is skipped if an input repeats ------*- C++ -*-===//

#ifndef CUCLAD_ANALYSIS_CACHES_H
#define CUCLAD_ANALYSIS_CACHES_H

#include "Analysis/Activity.h"

namespace cuclad {

/// What an earlier call left is a constant. So a function that tests whether
/// its input equals the one that it kept, and then reuses a result, loses that
/// result's derivative. Returns such tests, and the calls that may hold one.
/// \p Kept marks the requested parameters that hold such state too.
SmallVector<Op *> findCacheTests(Function &F, const PointsTo &Pointers,
                                 const Activity &Active,
                                 ArrayRef<bool> Kept = {});

/// The launches that are first to write some of that state, each with a mark
/// for the arguments that lead to it.
SmallVector<std::pair<Op *, SmallVector<bool>>>
findLaunchesOnState(Function &F, const PointsTo &Pointers,
                    const Activity &Active);

} // namespace cuclad

#endif
