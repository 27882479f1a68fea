//===- LaneSums.cpp - Sums whose lanes may agree, or may have parted ------===//
//
// clad::lanes_add compares the lanes' addresses when it runs, and those that
// have the same ones sum their terms first. One call serves several runs of
// words, which then share that work. Lockstep.cpp brings all lanes to it.
//
//===----------------------------------------------------------------------===//

#include "Analysis/Sources.h"
#include "Analysis/Uniformity.h"
#include "IR/Runtime.h"
#include "Optimize/Accumulation.h"

using namespace cuclad;

/// The most words in a call, where the lanes probably agree and where not.
static constexpr size_t MaxSharedWords = 32, MaxScatteredWords = 16;
/// A warp that stays together has a quicker way for runs up to this long.
static constexpr size_t MaxWarpRun = 8;

namespace {

/// The runs of one call.
struct Batch {
  bool Agree;
  SmallVector<ArrayRef<Op *>> Runs;
  SmallVector<Op *> Sums;
};

} // namespace

static bool lanesMayPart(Op &O, const Uniformity &Uniform) {
  Op *Root = outermostLoopInStep(O);
  for (Op *Outer = &O; Root && Outer != Root;)
    if (Outer = Outer->parentOp(); !Uniform.keepsTogether(*Outer))
      return true;
  return false;
}

static size_t limitFor(bool Agree) {
  return Agree ? MaxSharedWords : MaxScatteredWords;
}

/// Lanes that differ in one buffer may yet agree in another, so those sums stay
/// apart.
static bool join(const Accumulator &A, Batch &Into, ArrayRef<Op *> Run,
                 bool Agree) {
  Value *Own = Run[0]->operand(0), *Other = Into.Sums[0]->operand(0);
  SmallVector<Op *> All = Into.Sums;
  llvm::append_range(All, Run);
  if (Into.Agree != Agree || All[0]->Parent != Run[0]->Parent ||
      Own->Ty != Other->Ty || All.size() > limitFor(Agree) ||
      (!Agree && rootOf(Own) != rootOf(Other)) || !A.lastOf(All))
    return false;
  Into.Runs.push_back(Run);
  Into.Sums = std::move(All);
  return true;
}

static void addTogether(Accumulator &A, const Batch &All) {
  Context &Ctx = *A.F.Ctx;
  Op *Last = A.lastOf(All.Sums);
  if (!Last)
    return;
  Op &Call = Builder(Ctx, *Last)
                 .runtime(All.Agree    ? RuntimeCall::LanesAddAgreeing
                          : A.IsKernel ? RuntimeCall::LanesAddDiffering
                                       : RuntimeCall::LanesAddAnywhere);
  Call.ElementType = Last->operand(0)->Ty->Element;
  Builder B(Ctx, Call);
  const Type *Bytes = Ctx.pointerTo(Ctx.Char);
  for (ArrayRef<Op *> Run : All.Runs) {
    Value *Address = Run[0]->operand(0), *Root = rootOf(Address);
    // Lanes that only help must know it too.
    if (Root->Def && Root->Def != &A.F.Body->Ops.front())
      Root->Def->moveBefore(A.F.Body->Ops.front());
    Value *Offset = B.make(
        Opcode::Sub, {B.cast(Address, Bytes), B.cast(Root, Bytes)}, Ctx.Long);
    Call.addOperand(Root);
    Call.addOperand(isInShared(Root) ? B.cast(Offset, Ctx.Int) : Offset);
    A.replaceRun(
        Run, Call,
        All.Agree ? "a sum over the lanes that have one, which are kept in step"
                  : "an atomic on a run of words, for which the lanes are kept "
                    "in step and grouped by address");
  }
}

void cuclad::sumAcrossLanes(Accumulator &A) {
  Uniformity Uniform(A.F), Likely(A.F, /*Hopeful=*/true);
  auto IsShared = [&](Op &O) {
    if (!accumulates(O, Sharing::Warp) && !accumulates(O, Sharing::Anyone) &&
        (A.IsKernel || !accumulates(O, Sharing::Unknown)))
      return false;
    Value *Root = rootOf(O.operand(0));
    return Root && !Root->from(Opcode::Var) &&
           O.operand(0)->Ty->Element->isReal();
  };
  std::vector<SmallVector<Op *>> Runs = findRuns(A, IsShared);
  std::vector<Batch> Batches;
  for (ArrayRef<Op *> Run : Runs) {
    Op &First = *Run[0];
    Value *Address = First.operand(0);
    bool IsSure = accumulates(First, Sharing::Warp);
    bool Agree = A.IsKernel && A.Allowed.Reductions &&
                 (IsSure || Likely.of(Address) != Uniformity::Thread);
    bool Part = !A.IsKernel || lanesMayPart(First, Uniform);
    bool InGroups = A.Allowed.Runs && mayAgreeInGroups(Address);
    // Lanes that stay together have quicker ways, but for long runs.
    if (Agree ? IsSure && !Part && Run.size() <= MaxWarpRun
              : !InGroups && (!Part || !A.Allowed.Runs ||
                              (A.IsKernel && !isScattered(First, Uniform))))
      continue;
    // One word is worth it only where neighbours are likely to meet.
    if (!Agree && Run.size() == 1 && !(InGroups && comesFromReal(Address)))
      continue;
    while (!Run.empty()) {
      ArrayRef<Op *> Some = Run.take_front(limitFor(Agree));
      Run = Run.drop_front(Some.size());
      constexpr size_t MaxTries = 4;
      llvm::MutableArrayRef<Batch> Recent = Batches;
      if (llvm::none_of(
              llvm::reverse(Recent.take_back(MaxTries)),
              [&](Batch &Each) { return join(A, Each, Some, Agree); }))
        Batches.push_back({Agree, {Some}, SmallVector<Op *>(Some)});
    }
  }
  for (const Batch &Each : Batches)
    addTogether(A, Each);
}
