//===- Caches.h - Work that is skipped if an input repeats ------*- C++ -*-===//

#ifndef CUCLAD_ANALYSIS_CACHES_H
#define CUCLAD_ANALYSIS_CACHES_H

#include "Analysis/Activity.h"

namespace cuclad {

/// What an earlier call left is a constant. So a function that tests whether
/// its input equals the one that it kept, and then reuses a result, loses that
/// result's derivative. Returns such tests, and the calls that may hold one.
SmallVector<Op *> findCacheTests(Function &F, const PointsTo &Pointers,
                                 const Activity &Active);

} // namespace cuclad

#endif
