//===- LoopOrder.cpp - Loops whose trips may be reversed in any order -----===//

#include "AD/Reverse/Buffers.h"
#include "Analysis/Chain.h"
#include "Analysis/Effects.h"
#include "Analysis/Induction.h"

using namespace cuclad;

bool cuclad::hasState(Op &Loop) {
  return llvm::any_of(
             Loop.Args,
             [](Value *V) { return !inductionOf(V) && !onlyAccumulates(V); }) ||
         anyOp(Loop, [&](Op &O) {
           if (!O.is(Opcode::Load))
             return O.Effects == Effect::Collective ||
                    O.is(Opcode::WarpBarrier);
           Value *Base = baseOf(O.operand(0));
           return Base->from(Opcode::Var) && !isDefinedInside(Base, Loop);
         });
}

/// Whether a thread that has run \p O has nothing left to do.
static bool comesLast(Op &O) {
  Op *Outer = O.parentOp();
  return !O.hasUsedResult() && std::next(O.getIterator())->is(Opcode::Yield) &&
         (!Outer || (Outer->is(Opcode::If) && comesLast(*Outer)));
}

/// Whether the adjoint of a buffer is the same in any order of the trips.
static bool commutes(Plan &P, BufferUses &Uses, Op &Loop, const Object &Which,
                     const Buffer &Own) {
  SmallVector<Op *> Inside(llvm::make_filter_range(
      Own.Accesses, [&](Op *O) { return O->isInside(Loop); }));
  auto AllAre = [&](Opcode Code) {
    return llvm::all_of(Inside, [&](Op *O) { return O->is(Code); });
  };
  if (AllAre(Opcode::Load) || AllAre(Opcode::Atomic) ||
      AllAre(Opcode::Update) ||
      llvm::none_of(Inside, [&](Op *O) { return P.Work.contains(O); }))
    return true;
  if (Which.TheKind == Object::Local)
    return Which.Root->Def->isInside(Loop);
  if (Op *Filler = Which.isShared() ? P.Staged.lookup(Which.Sym) : nullptr)
    return Filler == &Loop || Filler->isInside(Loop);
  return !Own.IsMuddled && Which.TheKind == Object::Argument &&
         Uses.Owners.separatesTrips(Loop, Inside);
}

/// A grid-stride loop is a row of threads, and is best reversed as those are.
static void planParallel(Plan &P, BufferUses &Uses, Op &Loop) {
  bool IsEntangled =
      llvm::any_of(Loop.Args, [&](Value *V) { return P.Active.isActive(V); }) ||
      anyOp(Loop, [&](Op &O) {
        return O.is(Opcode::Barrier, Opcode::WarpBarrier) ||
               (O.is(Opcode::Call) && P.Work.contains(&O) &&
                !P.Pointers.touchedBy(O, false, true).empty());
      });
  // A short loop has strategies of its own.
  if (IsEntangled || maxTripCountOf(P.Ctx, Loop) ||
      !anyOp(Loop, [&](Op &O) { return P.Work.contains(&O); }) ||
      !llvm::all_of(Uses.Buffers, [&](const auto &Each) {
        return commutes(P, Uses, Loop, P.Pointers.Objects[Each.first],
                        Each.second);
      }))
    return;
  P.Parallel = &Loop;
  if (P.Request.TheKind != ReverseRequest::KernelPullback)
    return;
  // No other trip reads what one stores to a buffer that has an adjoint.
  Effects Memory(P.F, P.Pointers, /*Disjoint=*/true);
  for (const Effects::Access &Write : Memory.Writes)
    if (Write.By->is(Opcode::Store, Opcode::Update) &&
        Write.By->isInside(Loop) && P.Work.contains(Write.By) &&
        !P.Pointers.any(Write.Objects,
                        [](const Object &O) { return O.isOwn(); }))
      Write.By->IsOmitted = !Memory.isFollowedBy(Write, Memory.Reads, &Loop);
}

/// Whether each derivative that \p Loop carries only has terms added to it. The
/// adjoints of its trips are then independent, whatever else it carries.
static bool onlySums(Plan &P, BufferUses &Uses, Op &Loop) {
  for (Value *Arg : Loop.Args) {
    if (!P.Active.isActive(Arg))
      continue;
    std::optional<Chain> Sum = chainOf(Arg, addsTo);
    if (!Arg->Ty->isReal() || !Sum ||
        llvm::any_of(Sum->Copies,
                     [&](Value *V) { return P.Active.isActive(V); }) ||
        llvm::any_of(Sum->Readers, [&](Op *O) { return P.Work.contains(O); }))
      return false;
  }
  return !anyOp(Loop, [&](Op &O) {
    return P.Work.contains(&O) &&
           O.is(Opcode::Call, Opcode::Copy, Opcode::Fill) &&
           !P.Pointers.touchedBy(O, false, true).empty();
  }) && llvm::all_of(Uses.Buffers, [&](const auto &Each) {
    return commutes(P, Uses, Loop, P.Pointers.Objects[Each.first], Each.second);
  });
}

void cuclad::planLoopOrder(Plan &P, BufferUses &Uses) {
  if (P.Request.IsFast && P.Request.Allowed.Fusion)
    for (Op *Loop : collect(*P.F.Body, Opcode::Loop))
      if (!P.Parallel && comesLast(*Loop))
        planParallel(P, Uses, *Loop);
  if (P.Request.Allowed.Sums)
    for (Op *Loop : collect(*P.F.Body, Opcode::Loop))
      if (Loop != P.Parallel && hasState(*Loop) &&
          anyOp(*Loop, [&](Op &O) { return P.Work.contains(&O); }) &&
          onlySums(P, Uses, *Loop))
        P.Summing.insert(Loop);
}
