//===- Optimizations.h - What can be switched off ---------------*- C++ -*-===//

#ifndef CUCLAD_IR_OPTIMIZATIONS_H
#define CUCLAD_IR_OPTIMIZATIONS_H

namespace cuclad {

/// None changes a gradient beyond rounding. docs/performance.md has each.
struct Optimizations {
  bool Ownership = true, Reductions = true, Tables = true, Runs = true,
       Tiles = true, Fusion = true, Checkpoints = true, Unrolling = true,
       Sums = true, Rescaling = true, LateStores = true, Lockstep = true,
       OuterProducts = true, LaneGroups = true, Stretches = true,
       Recomputing = true;
};

} // namespace cuclad

#endif
