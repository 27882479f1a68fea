//===- Replay.cpp - Loops that the reverse sweep runs again ---------------===//

#include "AD/Reverse/Sweeps.h"
#include "Analysis/Chain.h"
#include "Analysis/Induction.h"
#include "IR/Runtime.h"

using namespace cuclad;

/// Checkpoints are in local memory, which the driver reserves for each resident
/// thread: up to 1 GB on a large GPU.
static constexpr uint64_t CheckpointBytes = 4096;
static constexpr uint64_t MinSlots = 6, MaxSlots = 512;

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

/// Fills \p Backward with: restore the nearest checkpoint, advance to this trip
/// leaving more checkpoints, run the trip forward, and \p ReverseTrip.
void Sweeps::replay(Op &Loop, Op &Backward, const ObjectSet &State,
                    const ValueMap &Counters,
                    llvm::function_ref<void()> ReverseTrip) {
  Level &Around = *Innermost;
  Around.Open = &Backward;
  Builder Before = B.before(Backward), Inside = B.atStart(Backward.body());
  Before.IsAdjoint = Inside.IsAdjoint = false;
  std::optional<CountedLoop> Counted = asCountedLoop(Loop);
  Value *Trip = Counters.begin()->second;
  if (Counted)
    Trip = Inside.cast(Inside.binary(Opcode::Sub, Trip, recall(Counted->Start)),
                       Ctx.Int);

  SmallVector<Value *> Carried, Objects = outerObjects(Loop, State);
  uint64_t Bytes = sizeof(int);
  for (Value *Arg : Loop.Args)
    if (!inductionOf(Arg) && !onlyAccumulates(Arg))
      Carried.push_back(Arg);
  // What can be run backwards needs no checkpoints, and comes last.
  SmallVector<Value *> Undone;
  llvm::copy_if(Carried, std::back_inserter(Undone), congruenceOf);
  llvm::erase_if(Carried, congruenceOf);
  for (Value *Arg : Carried)
    Bytes += Arg->Ty->Size;
  auto Undo = [&](Builder At, Value *Arg, Value *V) {
    Congruence Step = *congruenceOf(Arg);
    Value *Earlier = At.binary(
        Opcode::Mul, At.binary(Opcode::Sub, V, recall(Step.Increment)),
        Ctx.constant(V->Ty, Step.InverseFactor));
    Earlier->Name = Arg->Name;
    return Earlier;
  };
  SmallVector<Value *> AtThisTrip;
  for (Value *Arg : Undone) {
    Value *After =
        Before.carry(Backward, recall(Loop.Results[Arg->Index]), Arg->Name);
    Backward.body().yield().setOperand(
        After->Index, AtThisTrip.emplace_back(Undo(Inside, Arg, After)));
  }
  for (Value *Var : Objects)
    Bytes += Var->Ty->Element->Size;

  auto RunTrip = [&](Pass &Into, Builder At, Value *Number,
                     ArrayRef<Value *> Values) {
    prepareReplay(Into, Loop, State);
    for (Value *Arg : Loop.Args)
      Into.Copy.Values[Arg] = inductionOf(Arg) ? inductionAt(Arg, Number, At)
                                               : Ctx.undefined(Arg->Ty);
    for (auto [Arg, V] :
         llvm::zip(llvm::concat<Value *>(Carried, Undone), Values))
      Into.Copy.Values[Arg] = V;
    return forward(Loop.body(), Into, At);
  };

  SmallVector<Value *> Current;
  if (!Carried.empty() || !Objects.empty()) {
    uint64_t Slots = std::clamp(CheckpointBytes / Bytes, MinSlots, MaxSlots);
    Slots = std::min(
        Slots, std::max<uint64_t>(P.Loops[&Loop].Bound.value_or(Slots), 2));
    SmallVector<Value *> Arrays;
    for (Value *Arg : Carried)
      Arrays.push_back(newStorage(Ctx.arrayOf(Arg->Ty, Slots), Arg->Name));
    for (Value *Var : Objects)
      Arrays.push_back(
          newStorage(Ctx.arrayOf(Var->Ty->Element, Slots), Var->Name));
    auto Keep = [&](Builder At, Value *Slot, ArrayRef<Value *> Values) {
      for (auto [Array, V] : llvm::zip(Arrays, Values))
        At.store(At.element(Array, Slot), V);
      for (auto [Array, Var] :
           llvm::zip(llvm::drop_begin(Arrays, Values.size()), Objects))
        copyState(At, Var, At.element(Array, Slot), Storage[Var]);
    };

    Value *Limit = Ctx.constant(Ctx.Int, Slots),
          *Count = recall(P.Loops[&Loop].Count);
    Value *Recorded = Ctx.constant(Ctx.Int, 1);
    bool AllFit = P.Loops[&Loop].Bound.value_or(UINT64_MAX) <= Slots;
    if (Around.Saves == SavedIn::Registers) {
      // The forward sweep fills the slots, so a short loop is never advanced.
      Cloner &Copy = Around.Forward->Copy;
      Builder Early = Inside.atStart(Copy.Ops[&Loop]->body());
      Value *Number =
          Copy.map(Counted ? Counted->Counter : P.Loops[&Loop].Current);
      if (Counted)
        Number = Early.cast(
            Early.binary(Opcode::Sub, Number, Copy.map(Counted->Start)),
            Ctx.Int);
      Op &HasRoom = Early.createIf(Early.binary(Opcode::Lt, Number, Limit));
      Keep(Early.atEnd(*HasRoom.Regions[0]), Number, Copy.map(Carried));
      Recorded = Count;
    } else if (AllFit) {
      Op &Record = Before.createFor(Ctx.constant(Ctx.Int, 0), Opcode::Lt, Count,
                                    1, "_step");
      Around.Open = &Record;
      SmallVector<Value *> Moving = Carried;
      llvm::append_range(Moving, Undone);
      for (Value *Arg : Moving)
        Before.carry(Record, recall(Loop.operand(Arg->Index)), Arg->Name);
      Builder Step = Before.atEnd(Record.body());
      ArrayRef<Value *> Values = ArrayRef(Record.Args).drop_front();
      Keep(Step, Record.Args[0], Values.take_front(Carried.size()));
      Pass Recording;
      SmallVector<Value *> Next =
          RunTrip(Recording, Step, Record.Args[0], Values);
      for (auto [I, Arg] : llvm::enumerate(Moving))
        Record.body().yield().setOperand(I + 1, Next[Arg->Index]);
      Around.Open = &Backward;
    } else {
      SmallVector<Value *> Initial;
      for (Value *Arg : Carried)
        Initial.push_back(recall(Loop.operand(Arg->Index)));
      Keep(Before, Ctx.constant(Ctx.Int, 0), Initial);
    }

    if (AllFit) {
      for (auto [Arg, Array] : llvm::zip(Carried, Arrays))
        Current.emplace_back(Inside.load(Inside.element(Array, Trip)))->Name =
            Arg->Name;
      for (auto [Array, Var] :
           llvm::zip(llvm::drop_begin(Arrays, Carried.size()), Objects))
        copyState(Inside, Var, Storage[Var], Inside.element(Array, Trip));
    } else {
      Value *Schedule =
          B.before(*Prologue).var(RuntimeCall::NewSchedule, "_schedule");
      Schedule->Def->Capacity = Slots;
      auto Ask = [&](Builder At, RuntimeCall Call, ArrayRef<Value *> Operands,
                     const char *Name) {
        Value *Answer = At.runtime(Call, Operands, Ctx.Int).result();
        Answer->Name = Name;
        return Answer;
      };
      Before.runtime(RuntimeCall::StartSchedule, {Schedule, Count, Recorded});
      Value *Slot = Ask(Inside, RuntimeCall::NearestCheckpoint,
                        {Schedule, Trip}, "_slot");
      for (auto [Array, Var] :
           llvm::zip(llvm::drop_begin(Arrays, Carried.size()), Objects))
        copyState(Inside, Var, Storage[Var], Inside.element(Array, Slot));
      Op &Advance = Inside.createFor(
          Ask(Inside, RuntimeCall::TripOfCheckpoint, {Schedule, Slot}, ""),
          Opcode::Lt, Trip, 1, "_step");
      Builder Entry = Inside.before(Advance),
              Step = Inside.atEnd(Advance.body());
      for (auto [Arg, Array] : llvm::zip(Carried, Arrays))
        Inside.carry(Advance, Entry.load(Entry.element(Array, Slot)),
                     Arg->Name);
      for (auto [Arg, Late] : llvm::zip(Undone, AtThisTrip)) {
        Op &Rewind =
            Entry.createFor(Advance.operand(0), Opcode::Lt, Trip, 1, "_step");
        Value *Moving = Entry.carry(Rewind, Late, Arg->Name);
        Rewind.body().yield().setOperand(
            1, Undo(Entry.atEnd(Rewind.body()), Arg, Moving));
        Inside.carry(Advance, Rewind.Results[1], Arg->Name);
      }
      Pass Skipping;
      SmallVector<Value *> Yielded = RunTrip(
          Skipping, Step, Advance.Args[0], ArrayRef(Advance.Args).drop_front());
      for (auto [I, Arg] : llvm::enumerate(Undone))
        Advance.body().yield().setOperand(1 + Carried.size() + I,
                                          Yielded[Arg->Index]);
      SmallVector<Value *> Next;
      for (auto [I, Arg] : llvm::enumerate(Carried)) {
        Advance.body().yield().setOperand(
            I + 1, Next.emplace_back(Yielded[Arg->Index]));
        Current.push_back(Advance.Results[I + 1]);
      }
      Value *Free = Ask(Step, RuntimeCall::SlotForCheckpoint,
                        {Schedule, Advance.Args[0], Trip}, "_slot");
      Op &Keeps = Step.createIf(
          Step.binary(Opcode::Ge, Free, Ctx.constant(Ctx.Int, 0)));
      Keep(Step.atEnd(*Keeps.Regions[0]), Free, Next);
    }
  }

  Pass Again;
  llvm::append_range(Current, AtThisTrip);
  RunTrip(Again, Inside, Trip, Current);
  Inside.IsAdjoint = true;
  Entered Body(*this, Loop.body(), Inside, SavedIn::Registers, &Again);
  ReverseTrip();
}
