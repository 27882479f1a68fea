//===- Plan.h - What is settled before the sweeps are written ---*- C++ -*-===//

#ifndef CUCLAD_AD_REVERSE_PLAN_H
#define CUCLAD_AD_REVERSE_PLAN_H

#include "AD/Reverse/Reverse.h"
#include "AD/Reverse/Ties.h"
#include "Analysis/Activity.h"
#include "IR/Builder.h"

namespace cuclad {

/// The steps below fill this in, in their order. They add operations to the
/// primal, so that shadows and counters are values like any other.
struct Plan {
  Plan(Function &F, const ReverseRequest &Request, Reporter &Reports);

  Function &F;
  Context &Ctx;
  const ReverseRequest &Request;
  Reporter &Reports;
  Ties Tied;
  /// Values that take another's place. A sum takes that of an earlier value, to
  /// give it a derivative; a Detach that of a later one, in the reverse sweep.
  ValueMap StandIns;
  /// These two know only the operations that the primal came with.
  PointsTo Pointers;
  Activity Active;

  Reversed Result;
  /// Operations that the reverse sweep has to do something for.
  llvm::SetVector<Op *> Work;

  /// For each operand of an operation in Work, its shadow or null.
  DenseMap<Op *, SmallVector<Value *>> Shadows;
  /// The shadows of local objects.
  llvm::DenseSet<Value *> ShadowObjects;
  /// Accesses that may find the primal's own address in place of a shadow.
  llvm::DenseSet<Op *> MayLackShadow;
  /// Operands of the host's accesses and copies whose shadow must then be
  /// looked up by address.
  llvm::DenseSet<std::pair<Op *, unsigned>> ByAddress;
  /// Copies that take pointers to a device, and the type that holds those.
  DenseMap<Op *, const Type *> FilledTables;
  /// For accesses and copies of integers, what their shadows hold.
  DenseMap<Op *, const Type *> IntegerShadows;
  /// For each parameter, its adjoint parameter or null.
  SmallVector<Value *> Adjoints;
  Value *KernelContext = nullptr;
  /// The adjoint of the result, if that is a parameter too.
  Value *Seed = nullptr;

  DenseMap<Op *, Sharing> Sharings;
  /// Accesses to addresses that nothing else touches, in any thread or on any
  /// trip.
  llvm::DenseSet<Op *> SoleAccesses;
  /// How many entries get a copy in shared memory: for Sharing::Table, and for
  /// what no better strategy takes of Sharing::Anyone.
  DenseMap<Op *, int64_t> TableSizes;
  /// Shuffles whose source lane is chosen alike by all lanes.
  llvm::DenseSet<Op *> RegularShuffles;
  /// Loops that all threads of a block run equally often.
  llvm::DenseSet<Op *> UniformLoops;
  /// A kernel's last loop, if each trip can be reversed as soon as it has run.
  Op *Parallel = nullptr;
  /// Loops that only sum, whose trips may be reversed from first to last.
  llvm::DenseSet<Op *> Summing;
  /// Tiles that the reverse sweep fills again, and on each trip of which loop.
  DenseMap<const Symbol *, Op *> Staged;
  /// Writes that wait for the end of the reverse sweep.
  llvm::DenseSet<Op *> Delayed;
  uint64_t StaticSharedBytes = 0;

  /// The shared memory that the reverse sweep restores, and what each store to
  /// it overwrote. A contested store may be made by several threads.
  llvm::DenseSet<const Symbol *> Restored;
  DenseMap<Op *, Value *> Overwritten;
  llvm::DenseSet<Op *> Contested;

  struct Trips {
    /// The number of the current trip, from zero, and how many there were.
    Value *Current, *Count;
    std::optional<uint64_t> Bound;
  };
  DenseMap<Op *, Trips> Loops;

  /// A small object that a call with a rule is given, as it was before the
  /// call.
  struct Referent {
    Value *Object = nullptr;
    /// Shadows has an entry for each, which is null but for pointers.
    SmallVector<Value *> Scalars, Shadows;
  };
  DenseMap<std::pair<Op *, unsigned>, Referent> Referents;
  /// A call whose rule has a `_reverse_forw`.
  struct ReverseForward {
    SmallVector<Value *> Adjoints;
    /// After these come the shadow of a pointer, and the scalars of a state.
    unsigned OwnResults = 0;
  };
  DenseMap<Op *, ReverseForward> ReverseForwards;
  /// Operands of such calls that need a shadow, and have one only if they turn
  /// out to be device memory.
  llvm::DenseSet<std::pair<Op *, unsigned>> Workspaces;

  void refuse(Location Where, ErrorId Id, std::string Message,
              std::string Advice);
  bool leadsToVaried(Value *Pointer, const Op *At = nullptr) const;
  bool isGivenVariedReal(const Op &O) const;
};

/// Refuses what a derivative flows through and no rule covers.
void checkDifferentiable(Plan &P);
/// The part of that which is about reals that are used as bits.
void checkBits(Plan &P);
/// The part about integer addresses, handles and text.
void checkEscapes(Plan &P);
/// And the part about reals in memory whose type holds none.
void checkPacking(Plan &P);
/// And the part about the pointers that a kernel finds in device memory.
void checkTables(Plan &P, Op &Launch);
/// Whether \p Copy, of pointers in \p Element, fills a table that kernels can
/// be given.
bool fillsTable(const Plan &P, const Op &Copy, const Type *Element);
/// Warns of each named input whose gradient is provably zero.
void warnOfZeros(Plan &P);
/// Marks the effects that a kernel's pullback need not or must not repeat.
void omitEffects(Plan &P);
/// Marks the writes that had best wait for the end of the reverse sweep.
void delayStores(Plan &P);
/// Decides who shares each adjoint address, and how shared memory is restored.
void planCooperation(Plan &P);
/// Adds adjoint parameters, and a shadow for each pointer that needs one.
void addShadows(Plan &P);
/// The part of that for one of Plan::ReverseForwards.
void planReverseForward(Plan &P, Op &Call,
                        llvm::function_ref<Value *(Value *)> ShadowOf);
/// Fills in Plan::IntegerShadows.
void keepFractions(Plan &P);
/// Has clad::Run check what the textures that kernels are given lie over.
void watchTextures(Plan &P);
/// Has the gradient check that memory from outside has only one name.
void watchAliases(Plan &P);
/// Tells clad::Run about writes and escapes that it would not see.
void announceToRuntime(Plan &P);
/// Writes both sweeps into a new function.
void generateSweeps(Plan &P);

/// Gives running maxima, and sums that they rescale, the derivatives of plain
/// sums. Returns Plan::StandIns.
ValueMap straightenRecurrences(Function &F, const Ties &Tied,
                               const ReverseRequest &Request,
                               Reporter &Reports);
/// Whether nothing reads \p Arg but sums that lead back to it.
bool onlyAccumulates(Value *Arg);
/// Whether a loop with \p O in it may come out otherwise when it runs again.
bool cannotRepeat(Op &O);

/// The element type of a Copy or a Fill, or null if it cannot be told.
const Type *copiedType(const Plan &P, const Op &O);
/// The same for a copy of integers alone.
const Type *copiedInteger(const Op &O);
/// Whether \p O is an allocation that may be given one that was freed before.
bool mayReuseBuffer(const Op &O);
bool isAtomicSum(const Op &O);
/// Whether \p O is a call or a launch that has neither a rule nor a mark.
bool isJudgedByTypes(const Op &O);
inline bool mayBeOnDevice(const Object &O) { return O.mayBeOnDevice(); }

inline bool isInLoop(const Op &O) {
  return O.parentOp() && (O.parentOp()->repeats() || isInLoop(*O.parentOp()));
}

} // namespace cuclad

#endif
