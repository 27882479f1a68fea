//===- Tables.cpp - Sums into a small table that all blocks read ----------===//
//
// Atomics on a few addresses take turns, across the whole device. So each block
// adds to a copy of the table's start in shared memory, and flushes that once.
//
//===----------------------------------------------------------------------===//

#include "Analysis/Sources.h"
#include "IR/Runtime.h"
#include "Optimize/Accumulation.h"

#include "llvm/ADT/MapVector.h"

using namespace cuclad;

static constexpr size_t MaxRun = 8;

namespace {

struct Table {
  Value *Base, *Copy;
  uint64_t Count;

  Value *indexOf(Builder &B, Op &Sum) const {
    return B.make(Opcode::Sub, {Sum.operand(0), Base}, B.Ctx->Long);
  }
};

} // namespace

static bool mayUseTable(Op &O) {
  if (!O.Capacity || accumulates(O, Sharing::Nobody) ||
      accumulates(O, Sharing::Grid))
    return false;
  Value *Base = baseOf(O.operand(0));
  const Type *Word = O.operand(0)->Ty->Element, *Whole = Base->Ty->Element;
  // The launcher gives floats for a table of 16-bit reals.
  return !Base->Def && Word->isReal() && !Word->isNarrow() &&
         (Whole->isNarrow() ? Word->Size == 4
                            : Whole->Size && Whole->Size % Word->Size == 0 &&
                                  Whole->innermost()->Size >= Word->Size);
}

///   if (p + i is in the copy) { lanes with one i sum x and add it;  x = 0 }
///   p[i] += x
static void addWithPeers(Accumulator &A, const Table &To, ArrayRef<Op *> Run,
                         Op &Last) {
  Context &Ctx = *A.F.Ctx;
  Builder B(Ctx, Last);
  Value *Index = To.indexOf(B, *Run[0]);
  Op &If = B.createIf(
      B.binary(Opcode::Le, B.cast(Index, Ctx.Size),
               Ctx.constant(Ctx.Size, int64_t(To.Count - Run.size()))));
  Builder Then = B.atEnd(*If.Regions[0]);
  Op &Call = Then.runtime(RuntimeCall::PeersAdd, Then.offset(To.Copy, Index));
  for (Op *Sum : Run) {
    Value *Term = Sum->operand(1);
    Call.addOperand(Term);
    // A large buffer still deserves a strategy, if there is one for it.
    if (accumulates(*Sum, Sharing::Anyone) &&
        (Run.size() > 1 || comesFromReal(Sum->operand(0)))) {
      Sum->setOperand(1, B.merge(If, Ctx.constant(Term->Ty, 0), Term));
      if (Sum != &Last)
        Sum->moveBefore(Last);
      continue;
    }
    B.atEnd(*If.Regions[1]).runtime(RuntimeCall::AtomicAdd, Sum->operands());
    Sum->erase();
  }
}

static void addToTable(Accumulator &A, const Table &To, ArrayRef<Op *> Run) {
  for (Op *Sum : Run)
    A.Report(*Sum, false,
             "added to the block's copy of a table that all blocks share");
  // These are sure to lie in the copy, and the warp has yet to sum them.
  if (accumulates(*Run[0], Sharing::Warp)) {
    for (Op *Sum : Run) {
      Builder B(*A.F.Ctx, *Sum);
      Sum->setOperand(0, rebase(B, Sum->operand(0), To.Copy));
      Sum->Capacity = 0;
    }
    return;
  }
  if (Op *Last = A.lastOf(Run);
      Last && Run.size() <= To.Count && comesFromData(Run[0]->operand(0)))
    return addWithPeers(A, To, Run, *Last);
  for (Op *Sum : Run) {
    Builder B(*A.F.Ctx, *Sum);
    B.runtime(RuntimeCall::TableAdd,
              {To.Base, To.Copy, To.indexOf(B, *Sum), Sum->operand(1)})
        .Capacity = To.Count;
    Sum->erase();
  }
}

void cuclad::sumInTables(Accumulator &A) {
  Context &Ctx = *A.F.Ctx;
  llvm::MapVector<std::pair<Value *, const Type *>,
                  SmallVector<SmallVector<Op *>>>
      Tables;
  for (const SmallVector<Op *> &Run : findRuns(A, mayUseTable))
    // Cells that a position picks are many, and lanes_add serves their runs.
    if (!accumulates(*Run[0], Sharing::Anyone) || Run.size() == 1 ||
        !comesFromReal(Run[0]->operand(0)))
      Tables[{baseOf(Run[0]->operand(0)), Run[0]->operand(0)->Ty}].push_back(
          Run);
  Builder End(Ctx, A.F.Body->yield());
  bool IsFirst = true;
  for (auto &[Key, Runs] : Tables) {
    auto [Param, Pointer] = Key;
    uint64_t Count = 0;
    for (ArrayRef<Op *> Run : Runs)
      for (Op *Sum : Run)
        Count = std::max(Count, Sum->Capacity);
    Builder Start = End.atStart(*A.F.Body);
    Value *Copy =
        A.newShared(Start, Pointer->Element, Count, "_table" + Param->Name);
    if (!Copy)
      continue;
    Table To{Start.cast(Param, Pointer), Copy, Count};
    Start.runtime(
        RuntimeCall::ZeroShared,
        {Copy, Ctx.constant(Ctx.Size, Count * Pointer->Element->Size)});
    if (std::exchange(IsFirst, false)) {
      Start.barrier();
      End.barrier();
    }
    End.runtime(RuntimeCall::TableFlush, {To.Base, Copy}).Capacity = Count;
    for (ArrayRef<Op *> Run : Runs)
      for (; !Run.empty(); Run = Run.drop_front(std::min(Run.size(), MaxRun)))
        addToTable(A, To, Run.take_front(MaxRun));
  }
}
