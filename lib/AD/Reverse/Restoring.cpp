//===- Restoring.cpp - Undoing the stores to shared memory ----------------===//

#include "AD/Reverse/Buffers.h"
#include "Analysis/Induction.h"

using namespace cuclad;

/// Whether \p Store only ever overwrites what it stored on the trip before, and
/// that can be computed again from the kernel's inputs, by \p Slice.
static bool traceContents(const Plan &P, Op &Store, const Buffer &Shared,
                          llvm::SetVector<Value *> &Slice) {
  Op *Loop = Store.parentOp();
  if (!P.Request.IsFast || !P.Request.Allowed.Tiles || !Shared.StoresOwned ||
      Shared.Stores.size() > 1 || !Store.is(Opcode::Store) || !Loop ||
      !Loop->is(Opcode::Loop))
    return false;
  for (Op *Outer = Loop->parentOp(); Outer; Outer = Outer->parentOp())
    if (Outer->repeats())
      return false;

  auto Trace = [&](Value *Root, bool MayVary) {
    Slice.clear();
    Slice.insert(Root);
    for (size_t I = 0; I < Slice.size(); ++I) {
      Value *V = Slice[I];
      if (!isDefinedInside(V, *Loop) ||
          (MayVary && V->Def == Loop && V->Ty->isInt() && inductionOf(V)))
        continue;
      if (!V->producer() || anyOp(*V->Def, [&](Op &O) {
            Slice.set_union(O.operands());
            if (!O.is(Opcode::Load))
              return O.Effects != Effect::Pure || O.repeats() ||
                     O.is(Opcode::Var);
            Value *Base = baseOf(O.operand(0));
            return Base->Def || !Base->Ty->PointsToConst ||
                   Base->Ty->PointsToVolatile;
          }))
        return false;
    }
    return true;
  };
  return Trace(Store.operand(0), false) && Trace(Store.operand(1), true);
}

bool cuclad::canRecomputeOverwritten(const Plan &P, Op &Store,
                                     const Buffer &Shared) {
  llvm::SetVector<Value *> Slice;
  return traceContents(P, Store, Shared, Slice);
}

/// What \p Store overwrites, computed again, or null.
static Value *previousContents(Plan &P, Op &Store, const Buffer &Shared) {
  Op *Loop = Store.parentOp();
  llvm::SetVector<Value *> Slice;
  if (!traceContents(P, Store, Shared, Slice))
    return nullptr;

  // The first trip overwrites nothing of interest, so any value will do.
  Builder B(P.Ctx, Store);
  Cloner Copier;
  for (Value *Arg : Loop->Args)
    if (std::optional<Induction> Moves = inductionOf(Arg);
        Moves && Slice.contains(Arg)) {
      Value *Before = B.binary(Moves->Descends ? Opcode::Add : Opcode::Sub, Arg,
                               B.cast(Moves->Step, Arg->Ty));
      Copier.Values[Arg] =
          B.select(B.binary(Opcode::Eq, Arg, Moves->Start), Arg, Before);
    }
  for (Op *O : collect(Loop->body(), [&](Op &Each) {
         return Each.Parent == Store.Parent &&
                llvm::any_of(Each.Results,
                             [&](Value *V) { return Slice.contains(V); });
       }))
    Copier.clone(*O, B);
  return Copier.map(Store.operand(1));
}

/// A tile is read far more often than it is written, so it is cheaper to save
/// what each store overwrites than what each load saw.
static void restore(Plan &P, const Symbol *Tile, Buffer &Shared) {
  if (Shared.IsMuddled || Shared.HasAtomics)
    return;
  // Stores that no load can precede overwrite nothing of interest.
  auto *FirstLoad = llvm::find_if(Shared.Accesses, [&](Op *O) {
    return O->is(Opcode::Load) && isInLoop(*O);
  });
  if (FirstLoad == Shared.Accesses.end())
    return;
  unsigned From = 0;
  for (Op *O = *FirstLoad; O; O = O->parentOp())
    if (O->repeats())
      From = O->First;
  for (Op *Store : Shared.Stores) {
    if (Store->First < From || Store->IsOmitted)
      continue;
    P.Restored.insert(Tile);
    P.Work.insert(Store);
    Value *Old = previousContents(P, *Store, Shared);
    P.Overwritten[Store] =
        Old ? Old : Builder(P.Ctx, *Store).load(Store->operand(0));
    if (!Shared.StoresOwned && Store->is(Opcode::Store))
      P.Contested.insert(Store);
  }
}

void cuclad::planRestoring(Plan &P, BufferUses &Uses) {
  for (auto &[Index, Each] : Uses.Buffers)
    if (const Object &Which = P.Pointers.Objects[Index];
        Which.isShared() && !P.Staged.contains(Which.Sym))
      restore(P, Which.Sym, Each);
}
