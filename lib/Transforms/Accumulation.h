//===- Accumulation.h - How each adjoint gets to memory ---------*- C++ -*-===//

#ifndef CUCLAD_TRANSFORMS_ACCUMULATION_H
#define CUCLAD_TRANSFORMS_ACCUMULATION_H

#include "IR/Builder.h"
#include "IR/Optimizations.h"

namespace cuclad {

/// What the strategies have in common. Each replaces the Accumulate operations
/// that it can serve, and leaves the rest.
struct Accumulator {
  Function &F;
  Optimizations Allowed;
  bool IsKernel;
  /// The parameters are known to point to different buffers.
  bool Disjoint;
  /// Tells the user how an Accumulate is done, and whether that is a miss.
  llvm::function_ref<void(const Op &, bool, StringRef)> Report;
  /// For each region, the loads that have been moved up in it.
  DenseMap<Region *, unsigned> EarlyLoads = DenseMap<Region *, unsigned>();

  /// Whether \p O may read or write the buffer that \p Address is in.
  bool mayTouch(Op &O, Value *Address) const;
  /// Whether \p Sum may as well happen just after \p To, in the same region.
  bool canSink(Op &Sum, Op &To) const;
  /// Loads what \p Access will read as early in its region as may be, so that
  /// the waits for several loads overlap. Nothing else may touch that address.
  Value *loadEarly(Op &Access);
  /// Declares shared memory, or returns null if the kernel has no room.
  Value *newShared(Builder &B, const Type *Element, uint64_t Count,
                   const std::string &Name) const;
};

/// How many operations a write may be moved past.
constexpr unsigned MaxDistance = 512;

/// Whether \p O touches just the memory at its first operand.
inline bool isAccess(const Op &O) {
  return O.is(Opcode::Load, Opcode::Store, Opcode::Update, Opcode::Accumulate,
              Opcode::Take);
}

inline bool accumulates(const Op &O, Sharing How) {
  return O.is(Opcode::Accumulate) && Sharing(O.Imm) == How;
}

/// Runs a loop that only sums, and its reverse, as one.
void fuseSweeps(Accumulator &A);

/// The number of trips, if \p Loop's first Arg counts them down to zero.
uint64_t countdownOf(Context &Ctx, Op &Loop);

void deferSums(Accumulator &A);
void sumOverTiles(Accumulator &A);
void sumOverGrid(Accumulator &A);
void sumInTables(Accumulator &A);
void sumOverWarps(Accumulator &A);
void mergeNeighbours(Accumulator &A);
void lowerTakes(Accumulator &A);

/// Runs those, and makes each remaining Accumulate and Take plain or atomic.
void lowerAccumulation(Accumulator &A);

} // namespace cuclad

#endif
