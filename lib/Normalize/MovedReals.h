//===- MovedReals.h - Reals that are moved as another type ------*- C++ -*-===//
//
// Programs move eight bfloat16 as an `int4`, or shuffle a double as two words.
// These passes make such code move the reals themselves, which changes no bit.
// What also computes with the bits is left with a Bitcast, and is checked.
//
//===----------------------------------------------------------------------===//

#ifndef CUCLAD_NORMALIZE_MOVEDREALS_H
#define CUCLAD_NORMALIZE_MOVEDREALS_H

#include "Analysis/Activity.h"

namespace cuclad {

class Inliner;

/// Rewrites the loads, stores and variables that hold reals as another type.
/// Returns whether there were any.
bool retypeMovedReals(Function &F);

/// Whether \p Call has to be inlined for that.
bool mayMoveRealsAsBits(Op &Call, const Activity &Active);

/// Where a launch casts a buffer of reals, moves the cast into a copy of the
/// kernel. Returns whether it found any.
bool retypeLaunches(Function &F, const PointsTo &Pointers,
                    const Activity &Active, Inliner &Calls);

} // namespace cuclad

#endif
