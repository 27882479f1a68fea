//===- Accumulation.h - How each adjoint gets to memory ---------*- C++ -*-===//

#ifndef CUCLAD_OPTIMIZE_ACCUMULATION_H
#define CUCLAD_OPTIMIZE_ACCUMULATION_H

#include "IR/Optimizations.h"
#include "Optimize/Passes.h"

namespace cuclad {

class Uniformity;

/// What the strategies have in common. Each replaces the Accumulate operations
/// that it can serve, and leaves the rest.
struct Accumulator {
  Function &F;
  Optimizations Allowed;
  bool OnDevice, IsKernel;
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
  /// The last of \p Run, if all may as well happen there. Else null.
  Op *lastOf(ArrayRef<Op *> Run) const;
  /// Gives \p Call the terms of \p Run, which it replaces.
  void replaceRun(ArrayRef<Op *> Run, Op &Call, StringRef How) const;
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
  return O.is(Opcode::Accumulate) && O.SharedWith == How;
}

/// Whether \p O is an Accumulate, or what a strategy has made of some.
inline bool onlyAdds(const Op &O) {
  return O.is(Opcode::Accumulate) ||
         (O.is(Opcode::Runtime) && O.Effects == Effect::Writes);
}

/// The parameter or the variable that \p Address is in, or null.
Value *rootOf(Value *Address);

/// The same steps as lead to \p Address, but from \p Base.
Value *rebase(Builder &B, Value *Address, Value *Base);
/// Whether \p Root, which rootOf gave, is in shared memory.
bool isInShared(Value *Root);

/// Sums in one region whose addresses differ by constants, by their distance in
/// bytes.
using Cluster = std::map<int64_t, Op *>;
std::vector<Cluster> findClusters(Accumulator &A,
                                  llvm::function_ref<bool(Op &)> Test);
/// Those sums that satisfy \p Test, as runs of adjacent words in one region.
std::vector<SmallVector<Op *>> findRuns(Accumulator &A,
                                        llvm::function_ref<bool(Op &)> Test);
/// Whether adjacent lanes are unlikely to have adjacent addresses in \p Sum.
bool isScattered(Op &Sum, const Uniformity &Uniform);
/// The outermost operation from which a warp that is whole there stays whole
/// and in step until \p O, or null.
Op *findCommonStart(Op &O, const Uniformity &Uniform);

/// The outermost loop around \p O in which lanes may be kept in step, or null.
Op *outermostLoopInStep(Op &O);

/// Runs a loop that only sums, and its reverse, as one.
void fuseSweeps(Accumulator &A);

/// Unrolls short loops over weights that all threads share.
void unrollGridSums(Accumulator &A, Remarker Report);
/// Has a long loop over a buffer wait for several of its loads at once.
void batchLoads(Accumulator &A, Remarker Report);
/// Loads values again where too many would wait in registers for a later use.
void reloadConstants(Accumulator &A, Remarker Report);
/// The same for what is cheap to compute from inputs, outside loops.
void recomputeValues(Accumulator &A, Remarker Report);

/// Moves adjoints that are zero unless a branch is taken into that branch.
void sinkIntoBranches(Accumulator &A, Remarker Report);
/// Spares the products in a loop's many sums their tests for zero.
void testSumsAfterLoops(Accumulator &A);

/// The number of trips, if \p Loop's first Arg counts them down to zero.
uint64_t countdownOf(Context &Ctx, Op &Loop);

void deferSums(Accumulator &A);
void sumOverTiles(Accumulator &A);
void sumInLaneGroups(Accumulator &A);
void sumOverGrid(Accumulator &A);
void sumInTables(Accumulator &A);
void sumOverWarps(Accumulator &A);
void mergeRepeats(Accumulator &A);
void mergeNeighbours(Accumulator &A);
void demoteGridSums(Accumulator &A);
void sumOuterProducts(Accumulator &A);
void sumAcrossLanes(Accumulator &A);
void keepLanesInStep(Accumulator &A);
void lowerTakes(Accumulator &A);

/// Chooses between a plain add and an atomic for a kernel's remaining sums.
void settleSums(Accumulator &A);
/// Replaces each remaining Accumulate by a plain add or an atomic.
void lowerSums(Accumulator &A);

} // namespace cuclad

#endif
