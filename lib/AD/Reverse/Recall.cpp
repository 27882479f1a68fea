//===- Recall.cpp - Primal values in the reverse sweep --------------------===//
//
// Outside loops a value simply stays in its variable. Inside one it is computed
// again if its inputs can be had, and otherwise saved on each trip.
//
//===----------------------------------------------------------------------===//

#include "AD/Reverse/Sweeps.h"
#include "Analysis/Induction.h"
#include "IR/Runtime.h"

using namespace cuclad;

Sweeps::Level &Sweeps::levelOf(Value *V) {
  Level *L = Innermost;
  while (L->Outer && L->Primal != V->region())
    L = L->Outer;
  return *L;
}

Builder Sweeps::inLevel(Level &L) {
  Op *At = L.Open ? L.Open : L.End;
  // An operation may be written under a guard of its own.
  if (&L == Innermost && !L.Open)
    for (At = B.Before; At->Parent != L.End->Parent;)
      At = At->parentOp();
  Builder Here = B.before(*At);
  Here.IsAdjoint = false;
  return Here;
}

/// Whether memory will hold what \p Load saw, at this point of \p L's reverse.
bool Sweeps::isStillThere(Op &Load, Level &L) {
  Effects::Access Read = Memory->readOf(Load);
  if (Load.is(Opcode::Load) &&
      (Read.Objects.empty() || Load.operand(0)->Ty->PointsToVolatile ||
       mayPointToFrame(Load.operand(0))))
    return false;
  if (!Memory->mayBeOverwritten(Read, L.Forward->Replayed))
    return true;
  if (!Load.is(Opcode::Load) || Read.Objects.count() != 1 ||
      !P.Restored.contains(Pointers->Objects[Read.Objects.find_first()].Sym) ||
      !L.Current)
    return false;

  // Restored memory is as it was just after the current operation. Past a
  // barrier, other threads may not have finished restoring.
  auto Touches = [&](Op &O) {
    return P.Overwritten.contains(&O) &&
           Pointers->of(O.operand(0)) == Read.Objects;
  };
  auto Disturbs = [&](Op &O) {
    return Touches(O) || O.is(Opcode::Barrier, Opcode::WarpBarrier);
  };
  Op *Own = &Load;
  while (Own->Parent != L.Primal)
    Own = Own->parentOp();
  if (Own->First > L.Current->First)
    return false;
  for (auto It = Own->getIterator(); It != std::next(L.Current->getIterator());
       ++It)
    if (anyOp(*It, Disturbs))
      return false;
  // Another thread that stored the same value may have restored it already.
  for (Op *O = Own; O; O = O->parentOp()) {
    for (auto It = O->getIterator(); It != O->Parent->Ops.begin();) {
      if ((--It)->is(Opcode::Barrier))
        return true;
      if (anyOp(*It, [&](Op &Any) {
            return Touches(Any) && P.Contested.contains(&Any);
          }))
        return false;
    }
    if (Op *Outer = O->parentOp();
        Outer && Outer->repeats() && anyOp(*Outer, [&](Op &Any) {
          return Touches(Any) && P.Contested.contains(&Any);
        }))
      return false;
  }
  return true;
}

bool Sweeps::canRecompute(Op &O, Level &L) {
  return !anyOp(O, [&](Op &Each) {
    if (Each.is(Opcode::Load) ||
        (Each.is(Opcode::Call) && Each.Effects == Effect::Reads))
      return !isStillThere(Each, L);
    return Each.Effects != Effect::Pure || Each.repeats() ||
           Each.is(Opcode::Var);
  });
}

Value *Sweeps::recompute(Value *V, Level &L) {
  Op &O = *V->Def;
  Cloner Copier;
  // Ask first, as the answers are written at the same place.
  anyOp(O, [&](Op &Each) {
    for (Value *Operand : Each.operands())
      if (!isDefinedInside(Operand, O))
        Copier.Values[Operand] = recall(Operand);
    return false;
  });
  Builder At = inLevel(L);
  Op &Copy = Copier.clone(O, At);
  for (auto [Old, New] : llvm::zip(O.Results, Copy.Results))
    L.Known[Old] = New;
  return L.Known[V];
}

Value *Sweeps::tape() {
  if (Tape)
    return Tape;
  Builder At = B.before(*Prologue);
  if (P.Request.isKernel())
    return Tape = At.var(RuntimeCall::NewKernelTape, "_tape",
                         Storage[P.KernelContext]);
  if (P.Request.side() == Side::Host)
    return Tape = At.var(RuntimeCall::NewHostTape, "_tape");
  bool BlockMeets = anyOp(*P.F.Body, [](Op &O) {
    return O.is(Opcode::Barrier) ||
           (O.is(Opcode::Call) && O.Effects == Effect::Opaque);
  });
  return Tape = At.var(RuntimeCall::NewLocalTape, "_tape",
                       Ctx.boolean(BlockMeets));
}

Value *Sweeps::hostSums() {
  if (!HostSums)
    HostSums = B.before(*Prologue).var(RuntimeCall::NewHostSums, "_sums");
  return HostSums;
}

Value *Sweeps::save(Value *V, Level &L) {
  Value *Saved = L.Forward->Copy.map(V), *Restored = nullptr;
  Builder Early = B.atEnd(*L.Forward->Regions[L.Primal]);
  Early.IsAdjoint = false;
  Early.Where = V->Def->Where;
  if (L.Saves == SavedIn::Tape) {
    // Pops come in the opposite order, as each goes in front of the others.
    Op &Pop = B.after(*L.Start).create(Opcode::Pop, tape(), V->Ty);
    Pop.PushedBy = &Early.create(Opcode::Push, {tape(), Saved});
    Restored = Pop.result();
  } else {
    const Type *Ty = V->Ty;
    for (Op *Loop : llvm::reverse(L.Nest))
      Ty = Ctx.arrayOf(Ty, std::max<uint64_t>(*P.Loops[Loop].Bound, 1));
    Value *To = newStorage(Ty, V->Name), *From = To;
    for (Op *Loop : L.Nest) {
      Value *Trip = P.Loops[Loop].Current;
      To = Early.element(To, L.Forward->Copy.map(Trip));
      Value *Index = recall(Trip);
      From = inLevel(L).element(From, Index);
    }
    Early.store(To, Saved);
    Restored = inLevel(L).load(From);
  }
  Restored->Name = V->Name;
  return Restored;
}

Value *Sweeps::recall(Value *V) {
  if (V->isLiteral())
    return V;
  if (Value *Lasting = Storage.lookup(V))
    return Lasting;
  if (Value *Other = P.StandIns.lookup(V))
    return recall(Other);
  Level &L = levelOf(V);
  if (Value *Known = L.Known.lookup(V))
    return Known;

  Value *Found = nullptr;
  Op *O = V->producer();
  if (L.Saves == SavedIn::Registers) {
    // An index is cheaper to compute than to carry out of its branch.
    bool InBranch = L.Outer && L.Outer->Forward == L.Forward;
    Found = InBranch && O && isSpeculatable(*O) && !V->Ty->isReal() &&
                    !V->Ty->isBool() &&
                    llvm::none_of(O->operands(),
                                  [](Value *X) { return X->Ty->isReal(); })
                ? recompute(V, L)
                : L.Forward->Copy.map(V);
  } else if (O && O->is(Opcode::Var)) {
    Found = B.after(*L.Start).cloneShell(*O, {}).result();
  } else if (O && canRecompute(*O, L)) {
    Found = recompute(V, L);
  } else if (!O && inductionOf(V)) {
    Value *Trip = recall(P.Loops[V->Def].Current);
    Builder At = inLevel(L);
    Found = inductionAt(V, Trip, At);
  } else if (mayPointToFrame(V)) {
    // An error only if it stays.
    Op &Lost = inLevel(L).create(Opcode::Unsupported, {}, V->Ty);
    Lost.Effects = Effect::Pure;
    Found = Lost.result();
  } else {
    Found = save(V, L);
  }
  return L.Known[V] = Found;
}
