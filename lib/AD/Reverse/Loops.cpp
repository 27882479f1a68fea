//===- Loops.cpp - The reverse of a loop ----------------------------------===//
//
// A long loop that only sums runs forwards again. Any other reverse loop counts
// the trips down. It gets each trip's values
//
//  - from small arrays, if the trips are few;
//  - by replaying the trip from a checkpoint, if the loop reads nothing that
//    changes later. A fixed number of checkpoints serves any number of trips;
//  - else from the tape, as the host always does.
//
//===----------------------------------------------------------------------===//

#include "AD/Reverse/Sweeps.h"
#include "Analysis/Induction.h"

using namespace cuclad;

/// The most trips of a nest of loops that keeps its values in arrays.
static constexpr uint64_t MaxArrayTrips = 128;
/// The same, if it only sums and so could do without them.
static constexpr uint64_t MaxSavedTerms = 16;
/// The most that the local objects in a checkpoint may take.
static constexpr uint64_t MaxStateBytes = 2048;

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
  Backward.Unrolling = Loop.Unrolling;
  Backward.IsParallel = Loop.IsParallel;
  Counters[Counter] = Backward.Args[0];
  return Backward;
}

/// The forward sweep has left \p Loop out.
void Sweeps::sweepEachTrip(Op &Loop) {
  P.Reports.remark(Loop.Where, false,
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
  Entered Body(*this, Loop.body(), B.atEnd(Both.body()), SavedIn::Registers,
               &Trip);
  Body.Own.Start->Message = "Reverse sweep of this trip";
  reverse(Loop.body());
}

void Sweeps::reverseLoop(Op &Loop) {
  Level &Around = *Innermost;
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
  bool SavesInVain =
      P.Summing.contains(&Loop) && llvm::any_of(Loop.Args, [](Value *V) {
        return !inductionOf(V) && !onlyAccumulates(V);
      });
  std::optional<ObjectSet> State;
  if (OnDevice && P.Request.Allowed.Checkpoints && !isInRecursion(Loop) &&
      (Outer * Trips(Loop, true) >
           (SavesInVain ? MaxSavedTerms : MaxArrayTrips) ||
       fillsTiles(Loop)))
    State = replayableState(Loop);
  uint64_t StateBytes = 0;
  for (Value *Var : outerObjects(Loop, State.value_or(ObjectSet())))
    StateBytes += Var->Ty->Element->Size;
  // Only a loop that runs once has one place to keep its objects in.
  if (StateBytes && Around.Saves != SavedIn::Registers)
    State.reset();
  if (State && P.Summing.contains(&Loop)) {
    P.Reports.remark(Loop.Where, false,
                     "this loop only sums, so its adjoint runs forwards and "
                     "keeps nothing");
    return sweepForwards(Loop, *State);
  }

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

  if (State && StateBytes <= MaxStateBytes &&
      (P.UniformLoops.contains(&Loop) || !needsOneSchedule(Loop))) {
    P.Reports.remark(Loop.Where, false,
                     "the reverse sweep replays this loop's trips");
    replay(Loop, Backward, *State, ReverseTrip);
  } else {
    bool InArrays = OnDevice && IsShort && Around.Saves != SavedIn::Tape;
    Entered Body(*this, Loop.body(), B.atStart(Backward.body()),
                 InArrays ? SavedIn::Arrays : SavedIn::Tape);
    if (InArrays)
      Body.Own.Nest.push_back(&Loop);
    Body.Own.Known = Counters;
    ReverseTrip();
  }
  for (auto [Arg, Var] : Carried)
    accumulate(Loop.operand(Arg->Index), B.load(Var));
}
