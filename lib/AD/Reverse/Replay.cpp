//===- Replay.cpp - Loops that the reverse sweep runs again ---------------===//

#include "AD/Reverse/Sweeps.h"
#include "Analysis/Chain.h"
#include "Analysis/Induction.h"

using namespace cuclad;

bool cuclad::cannotRepeat(Op &O) {
  if (O.is(Opcode::Call))
    return O.Effects == Effect::Opaque && !O.Target->IsSink;
  return O.is(Opcode::Recursion) ||
         (O.Effects >= Effect::Writes && O.hasUsedResult() &&
          !O.is(Opcode::Barrier)) ||
         (O.is(Opcode::Load) && O.operand(0)->Ty->PointsToVolatile);
}

bool Sweeps::fillsTiles(Op &Loop) const {
  return llvm::any_of(llvm::make_second_range(P.Staged), [&](Op *Filler) {
    return Filler == &Loop || Filler->isInside(Loop);
  });
}

/// Threads that meet in a loop must replay it on one schedule. They do, if they
/// all have the same number of trips.
bool Sweeps::needsOneSchedule(Op &Loop) const {
  return anyOp(Loop, [](Op &O) {
    return O.Effects == Effect::Collective ||
           O.is(Opcode::Barrier, Opcode::WarpBarrier);
  });
}

/// The local objects and the tiles that a replay must be able to write, if it
/// can be done.
std::optional<ObjectSet> Sweeps::replayableState(Op &Loop) {
  auto IsLocal = [&](const Object &O) {
    Op *Filler = O.isShared() ? P.Staged.lookup(O.Sym) : nullptr;
    return O.TheKind == Object::Local ||
           (Filler && (Filler == &Loop || Filler->isInside(Loop)));
  };
  auto AreLocal = [&](const ObjectSet &Set) {
    return !Pointers->any(Set, std::not_fn(IsLocal));
  };
  ObjectSet State;
  for (const Effects::Access &Read : Memory->Reads) {
    if (!Read.By->isInside(Loop) ||
        (Read.By->is(Opcode::Call) && Read.By->Target->IsSink))
      continue;
    for (unsigned I : Read.Objects) {
      Effects::Access Part{Read.By, {}, Read.Ty};
      Part.Objects.set(I);
      const Object &Each = Pointers->Objects[I];
      if (!Memory->mayBeOverwritten(Part, Innermost->Forward->Replayed) ||
          P.Restored.contains(Each.Sym))
        continue;
      if (!IsLocal(Each))
        return std::nullopt;
      State.set(I);
    }
  }
  bool Obstructs = anyOp(Loop, [&](Op &O) {
    if (O.is(Opcode::Call) && O.Effects == Effect::Writes) {
      ObjectSet Written = Pointers->touchedBy(O, true, false);
      State |= Written;
      return !AreLocal(Written);
    }
    if (O.is(Opcode::Store, Opcode::Update, Opcode::Copy, Opcode::Fill)) {
      const ObjectSet &Written = Pointers->of(O.operand(0));
      if (Written.intersects(State) && AreLocal(Written))
        State |= Written;
      return P.Overwritten.contains(&O) ||
             (Written.intersects(State) && !AreLocal(Written));
    }
    return cannotRepeat(O);
  });
  return Obstructs ? std::nullopt : std::optional(State);
}

bool cuclad::onlyAccumulates(Value *Arg) {
  if (!Arg->Ty->isReal())
    return false;
  llvm::SetVector<Value *> Sums;
  Sums.insert(Arg);
  for (size_t I = 0; I < Sums.size(); ++I)
    for (Op *User : Sums[I]->Users) {
      if (User->is(Opcode::Add, Opcode::Sub, Opcode::Select) ||
          (User->is(Opcode::Math) && addsTo(*User, 2) &&
           !llvm::is_contained(User->operands().take_front(2), Sums[I]))) {
        Sums.insert(User->result());
        continue;
      }
      Op *Carrier = User->is(Opcode::Yield) ? User->parentOp() : User;
      if (!Carrier->is(Opcode::If, Opcode::Loop) || User->is(Opcode::If) ||
          (Carrier->is(Opcode::Loop) && User == &Carrier->Regions[0]->yield()))
        return false;
      for (auto [Slot, V] : llvm::enumerate(User->operands())) {
        if (V != Sums[I])
          continue;
        if (Carrier == Arg->Def && Slot != Arg->Index)
          return false;
        if (Carrier != Arg->Def)
          Sums.insert(Carrier->Results[Slot]);
        if (Carrier->is(Opcode::Loop))
          Sums.insert(Carrier->Args[Slot]);
      }
    }
  return true;
}

/// The objects in \p State that one trip hands to the next.
SmallVector<Value *> Sweeps::outerObjects(Op &Loop,
                                          const ObjectSet &State) const {
  SmallVector<Value *> Found;
  for (unsigned I : State)
    if (const Object &Each = Pointers->Objects[I];
        Each.TheKind == Object::Local && !Each.Root->Def->isInside(Loop))
      Found.push_back(Each.Root);
  return Found;
}

/// A shadow's pointers belong to the forward sweep, and its reals do not.
void Sweeps::copyState(Builder At, Value *Var, Value *To, Value *From) {
  if (P.ShadowObjects.contains(Var))
    At.copyPointers(To, From);
  else
    At.copyObject(To, From);
}

void Sweeps::prepareReplay(Pass &Again, Op &Loop, const ObjectSet &State) {
  Again.Replayed = &Loop;
  Again.Restored = State;
  Again.Cooperates = fillsTiles(Loop) || anyOp(Loop, [](Op &O) {
                       return O.is(Opcode::Barrier) && O.hasUsedResult();
                     });
  Again.Copy.Outside = [this](Value *V) { return recall(V); };
}

/// Each term of a sum has the sum's adjoint, so no trip waits for a later one.
/// The loop runs again from its start, and reverses each trip at once.
void Sweeps::sweepForwards(Op &Loop, const ObjectSet &State) {
  Level &Around = *Innermost;
  SmallVector<Value *> Seeds;
  for (auto [Arg, Result] : llvm::zip(Loop.Args, Loop.Results))
    Seeds.push_back(P.Active.isActive(Result) ? adjointOf(Result) : nullptr);
  Builder Plain = B;
  Plain.IsAdjoint = false;
  for (Value *Var : outerObjects(Loop, State)) {
    Value *Entry = newStorage(Var->Ty->Element, Var->Name);
    copyState(Plain.before(*Around.Forward->Copy.Ops[&Loop]), Var, Entry,
              Storage[Var]);
    copyState(Plain, Var, Storage[Var], Entry);
  }

  Pass Trip;
  prepareReplay(Trip, Loop, State);
  Op &Both = Trip.Copy.cloneShell(Loop, B);
  Around.Open = &Both;
  for (auto [Old, New] : llvm::zip(Loop.Regions, Both.Regions))
    for (Value *V : forward(*Old, Trip, B.atEnd(*New)))
      New->yield().addOperand(V);
  {
    Entered Body(*this, Loop.body(), B.atEnd(Both.body()), SavedIn::Registers,
                 &Trip);
    for (auto [V, Seed] : llvm::zip(Loop.body().yield().operands(), Seeds))
      accumulate(V, Seed);
    reverse(Loop.body());
  }
  for (auto [V, Seed] : llvm::zip(Loop.operands(), Seeds))
    accumulate(V, Seed);

  // An outer loop that runs again may have run this one only for its next trip.
  Op *First = Around.Forward->Copy.Ops[&Loop];
  Op &Yield = Both.Parent->yield();
  if (Around.Forward->Replayed && First->Parent == Both.Parent)
    for (auto [I, V] : llvm::enumerate(Yield.operands()))
      if (V->Def == First)
        Yield.setOperand(I, Both.Results[V->Index]);
}
