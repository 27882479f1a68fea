//===- Loops.cpp - The reverse of a loop ----------------------------------===//
//
// The reverse loop counts the trips down. It gets each trip's values
//
//  - from small arrays, if the trips are few;
//  - by replaying the trip from a checkpoint, if the loop reads nothing that
//    changes later. A fixed number of checkpoints serves any number of trips;
//  - else from the tape, as the host always does.
//
//===----------------------------------------------------------------------===//

#include "Analysis/Induction.h"
#include "Reverse/Sweeps.h"

using namespace cuclad;

/// The most trips of a nest of loops that keeps its values in arrays.
static constexpr uint64_t MaxArrayTrips = 128;
/// Checkpoints are in local memory, which the driver reserves for each resident
/// thread: up to 1 GB on a large GPU.
static constexpr uint64_t CheckpointBytes = 4096;
static constexpr uint64_t MinSlots = 6, MaxSlots = 512, MaxStateBytes = 2048;

void Sweeps::countTrips() {
  const Type *Ty = P.Request.side() == Side::Host ? Ctx.Long : Ctx.Int;
  for (Op *Loop : collect(*P.F.Body, Opcode::Loop)) {
    Builder At(Ctx, *Loop);
    Plan::Trips Trips{nullptr, nullptr, maxTripCountOf(Ctx, *Loop)};
    if (std::optional<CountedLoop> Counted = asCountedLoop(*Loop)) {
      Trips.Count =
          At.cast(At.binary(Opcode::Sub, Counted->End, Counted->Start), Ty);
      Trips.Current =
          At.atStart(Loop->body())
              .binary(Opcode::Sub, Counted->Counter, Counted->Start);
    } else {
      std::optional<uint64_t> Exact = tripCountOf(Ctx, *Loop);
      Trips.Current = At.carry(*Loop, Ctx.constant(Ty, 0), "_trips");
      Loop->body().yield().setOperand(
          Trips.Current->Index,
          At.atEnd(Loop->body())
              .binary(Opcode::Add, Trips.Current, Ctx.constant(Ty, 1)));
      Trips.Count = Exact ? Ctx.constant(Ty, *Exact) : Loop->Results.back();
    }
    P.Loops[Loop] = Trips;
  }
}

Value *Sweeps::inductionAt(Value *Arg, Value *Trip, Builder &At) {
  Induction Moves = *inductionOf(Arg);
  Value *Start = recall(Moves.Start), *Step = recall(Moves.Step);
  bool IsPointer = Arg->Ty->isPointer();
  const Type *Ty = IsPointer ? Ctx.Long : Step->Ty;
  Value *Distance =
      At.binary(Opcode::Mul, At.cast(Trip, Ty), At.cast(Step, Ty));
  Value *Found =
      IsPointer ? At.offset(Start, Distance)
                : At.cast(At.binary(Moves.Descends ? Opcode::Sub : Opcode::Add,
                                    At.cast(Start, Ty), Distance),
                          Arg->Ty);
  if (Found->producer() && Found->Name.empty())
    Found->Name = Arg->Name;
  return Found;
}

/// The local objects that a replay must be able to write, if it can be done.
std::optional<ObjectSet> Sweeps::replayableState(Op &Loop) {
  auto IsLocal = [](const Object &O) { return O.TheKind == Object::Local; };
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
    // Lanes that meet in the loop must follow one schedule.
    if (O.Effects == Effect::Collective ||
        O.is(Opcode::Barrier, Opcode::WarpBarrier))
      return !P.UniformLoops.contains(&Loop) ||
             (O.is(Opcode::Barrier) && O.hasUsedResult());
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
    if (O.is(Opcode::Call) && O.Effects == Effect::Opaque && !O.Target->IsSink)
      return true;
    return O.is(Opcode::Recursion) ||
           (O.Effects >= Effect::Writes && O.hasUsedResult()) ||
           (O.is(Opcode::Load) && O.operand(0)->Ty->PointsToVolatile);
  });
  return Obstructs ? std::nullopt : std::optional(State);
}

/// Whether nothing reads \p Arg but sums that lead back to it.
static bool onlyAccumulates(Value *Arg) {
  if (!Arg->Ty->isReal())
    return false;
  llvm::SetVector<Value *> Sums;
  Sums.insert(Arg);
  for (size_t I = 0; I < Sums.size(); ++I)
    for (Op *User : Sums[I]->Users) {
      if (User->is(Opcode::Add, Opcode::Sub)) {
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

Op &Sweeps::reverseLoopHeader(Op &Loop, ValueMap &Counters) {
  Value *Counter = P.Loops[&Loop].Current, *From = nullptr, *To = nullptr;
  if (std::optional<CountedLoop> Counted = asCountedLoop(Loop)) {
    Counter = Counted->Counter;
    From = recall(Counted->End);
    To = recall(Counted->Start);
  } else {
    From = recall(P.Loops[&Loop].Count);
    To = Ctx.constant(From->Ty, 0);
  }
  Op &Backward = B.createFor(
      B.binary(Opcode::Sub, From, Ctx.constant(From->Ty, 1)), Opcode::Ge, To,
      -1, Counter->Name == "_trips" ? "_trip" : Counter->Name);
  Counters[Counter] = Backward.Args[0];
  return Backward;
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

  SmallVector<Value *> Carried, Objects;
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
  for (unsigned I : State)
    if (Value *Var = Pointers->Objects[I].Root; !Var->Def->isInside(Loop))
      Bytes += Objects.emplace_back(Var)->Ty->Element->Size;
  // A shadow's pointers belong to the forward sweep, and its reals do not.
  auto CopyState = [&](Builder At, Value *Var, Value *To, Value *From) {
    if (P.ShadowObjects.contains(Var))
      At.copyPointers(To, From);
    else
      At.copyObject(To, From);
  };

  auto RunTrip = [&](Pass &Into, Builder At, Value *Number,
                     ArrayRef<Value *> Values) {
    Into.Replayed = &Loop;
    Into.Restored = State;
    Into.Copy.Outside = [this](Value *V) { return recall(V); };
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
      Arrays.push_back(
          newStorage(Ctx.arrayOf(Arg->Ty, Slots), "_saved_" + Arg->Name));
    for (Value *Var : Objects)
      Arrays.push_back(newStorage(Ctx.arrayOf(Var->Ty->Element, Slots),
                                  "_saved_" + Var->Name));
    auto Keep = [&](Builder At, Value *Slot, ArrayRef<Value *> Values) {
      for (auto [Array, V] : llvm::zip(Arrays, Values))
        At.store(At.element(Array, Slot), V);
      for (auto [Array, Var] :
           llvm::zip(llvm::drop_begin(Arrays, Values.size()), Objects))
        CopyState(At, Var, At.element(Array, Slot), Storage[Var]);
    };

    Value *Limit = Ctx.constant(Ctx.Int, Slots),
          *Count = recall(P.Loops[&Loop].Count);
    Value *Recorded = Ctx.constant(Ctx.Int, 1);
    if (Around.Keeps == Keeping::Registers) {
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
    } else {
      SmallVector<Value *> Initial;
      for (Value *Arg : Carried)
        Initial.push_back(recall(Loop.operand(Arg->Index)));
      Keep(Before, Ctx.constant(Ctx.Int, 0), Initial);
    }

    Value *Schedule = newStorage(
        Ctx.namedType(Type::Record,
                      "clad::Checkpoints<" + std::to_string(Slots) + ">", 1),
        "_schedule");
    auto Ask = [&](Builder At, const char *Pattern, ArrayRef<Value *> Operands,
                   const char *Name) {
      Value *Answer =
          At.verbatim(Pattern, Operands, Ctx.Int, Effect::Writes).result();
      Answer->Name = Name;
      return Answer;
    };
    Before.verbatim("#0start($1, $2)", {Schedule, Count, Recorded}, nullptr,
                    Effect::Writes);
    Value *Slot = Ask(Inside, "#0nearest($1)", {Schedule, Trip}, "_slot");
    for (auto [Array, Var] :
         llvm::zip(llvm::drop_begin(Arrays, Carried.size()), Objects))
      CopyState(Inside, Var, Storage[Var], Inside.element(Array, Slot));
    Op &Advance =
        Inside.createFor(Ask(Inside, "#0trip($1)", {Schedule, Slot}, ""),
                         Opcode::Lt, Trip, 1, "_step");
    Builder Entry = Inside.before(Advance), Step = Inside.atEnd(Advance.body());
    for (auto [Arg, Array] : llvm::zip(Carried, Arrays))
      Inside.carry(Advance, Entry.load(Entry.element(Array, Slot)), Arg->Name);
    for (auto [Arg, Late] : llvm::zip(Undone, AtThisTrip)) {
      Op &Rewind =
          Entry.createFor(Advance.operand(0), Opcode::Lt, Trip, 1, "_step");
      Value *Moving = Entry.carry(Rewind, Late, Arg->Name);
      Rewind.body().yield().setOperand(
          1, Undo(Entry.atEnd(Rewind.body()), Arg, Moving));
      Inside.carry(Advance, Rewind.Results[1], Arg->Name);
    }
    Pass Skipping;
    SmallVector<Value *> Yielded = RunTrip(Skipping, Step, Advance.Args[0],
                                           ArrayRef(Advance.Args).drop_front());
    for (auto [I, Arg] : llvm::enumerate(Undone))
      Advance.body().yield().setOperand(1 + Carried.size() + I,
                                        Yielded[Arg->Index]);
    SmallVector<Value *> Next;
    for (auto [I, Arg] : llvm::enumerate(Carried)) {
      Advance.body().yield().setOperand(I + 1,
                                        Next.emplace_back(Yielded[Arg->Index]));
      Current.push_back(Advance.Results[I + 1]);
    }
    Value *Free = Ask(Step, "#0keep($1 + 1, $2)",
                      {Schedule, Advance.Args[0], Trip}, "_slot");
    Op &Keeps =
        Step.createIf(Step.binary(Opcode::Ge, Free, Ctx.constant(Ctx.Int, 0)));
    Keep(Step.atEnd(*Keeps.Regions[0]), Free, Next);
  }

  Pass Again;
  llvm::append_range(Current, AtThisTrip);
  RunTrip(Again, Inside, Trip, Current);
  Inside.IsAdjoint = true;
  Entered Body(*this, Loop.body(), Inside, Keeping::Registers, &Again);
  ReverseTrip();
}

/// The forward sweep has left \p Loop out.
void Sweeps::sweepEachTrip(Op &Loop) {
  P.Outside.remark(Loop.Where, false,
                   "each trip of this loop is reversed as soon as it has run");
  Pass Trip;
  Trip.Replayed = &Loop;
  Trip.Copy.Outside = [this](Value *V) { return recall(V); };
  Op &Both = Trip.Copy.cloneShell(Loop, B);
  Both.IsParallel = true;
  for (auto [Arg, Start] : llvm::zip(Both.Args, Both.operands()))
    if (Start->producer() && Start->Name == Arg->Name)
      Start->Name.clear();
  Innermost->Open = &Both;
  for (auto [Old, New] : llvm::zip(Loop.Regions, Both.Regions))
    for (Value *V : forward(*Old, Trip, B.atEnd(*New)))
      New->yield().addOperand(V);
  Entered Body(*this, Loop.body(), B.atEnd(Both.body()), Keeping::Registers,
               &Trip);
  Body.Own.Start->Text = "Reverse sweep of this trip";
  reverse(Loop.body());
}

void Sweeps::reverseLoop(Op &Loop) {
  Level &Around = *Innermost;
  // The adjoint of a carried value is carried the other way.
  SmallVector<std::pair<Value *, Value *>> Carried;
  for (auto [Arg, Result] : llvm::zip(Loop.Args, Loop.Results))
    if (P.Active.isActive(Arg)) {
      Value *Var = B.var(Ctx.widened(Arg->Ty), "_d_" + Arg->Name);
      B.store(Var, P.Active.isActive(Result) ? adjointOf(Result)
                                             : Ctx.constant(Arg->Ty, 0));
      Carried.emplace_back(Arg, Var);
    }
  ValueMap Counters;
  Op &Backward = reverseLoopHeader(Loop, Counters);
  auto ReverseTrip = [&] {
    SmallVector<Value *> Seeds;
    for (auto [Arg, Var] : Carried) {
      Seeds.push_back(B.create(Opcode::Take, Var, Var->Ty->Element).result());
      Innermost->Adjoints[Arg] = Var;
    }
    for (auto [Entry, Seed] : llvm::zip(Carried, Seeds))
      accumulate(Loop.body().yield().operand(Entry.first->Index), Seed);
    reverse(Loop.body());
  };

  // The trips of the nest so far, and of the longest nest from here on.
  std::function<uint64_t(Op &, bool)> Trips = [&](Op &O, bool Deep) {
    uint64_t Inner = 1;
    if (Deep)
      for (Op *Each : collect(O.body(), [&](Op &Any) {
             return Any.repeats() && P.Work.contains(&Any);
           }))
        Inner = std::max(Inner, Trips(*Each, Each->parentOp() == &O ||
                                                 !Each->parentOp()->repeats()));
    uint64_t Own = P.Loops.lookup(&O).Bound.value_or(MaxArrayTrips + 1);
    return std::clamp<uint64_t>(Own * Inner, 1, MaxArrayTrips + 1);
  };
  uint64_t Outer = 1;
  for (Op *Each : Around.Nest)
    Outer *= Trips(*Each, false);
  bool OnDevice = P.Request.side() == Side::Device;
  bool IsShort = Outer * Trips(Loop, false) <= MaxArrayTrips;
  std::optional<ObjectSet> State;
  if (OnDevice && P.Request.Allowed.Checkpoints && !isInRecursion(Loop) &&
      Outer * Trips(Loop, true) > MaxArrayTrips)
    State = replayableState(Loop);
  uint64_t StateBytes = 0;
  for (unsigned I : State.value_or(ObjectSet()))
    if (Value *Var = Pointers->Objects[I].Root; !Var->Def->isInside(Loop))
      StateBytes += Var->Ty->Element->Size;

  if (State &&
      StateBytes <= (Around.Keeps == Keeping::Registers ? MaxStateBytes : 0)) {
    P.Outside.remark(Loop.Where, false,
                     "the reverse sweep replays this loop's trips");
    replay(Loop, Backward, *State, Counters, ReverseTrip);
  } else {
    bool InArrays = OnDevice && IsShort && Around.Keeps != Keeping::Tape;
    Entered Body(*this, Loop.body(), B.atStart(Backward.body()),
                 InArrays ? Keeping::Arrays : Keeping::Tape);
    if (InArrays)
      Body.Own.Nest.push_back(&Loop);
    Body.Own.Known = Counters;
    ReverseTrip();
  }
  for (auto [Arg, Var] : Carried)
    accumulate(Loop.operand(Arg->Index), B.load(Var));
}
