//===- Checkpoints.cpp - Trips that are replayed from checkpoints ---------===//
//
//   for t down: state = nearest checkpoint, advanced to t;  run t;  reverse t
//
// Where a trip is small, a checkpoint serves a *stretch* of several. All of
// them run before the first is reversed, so their values wait in registers and
// their loads overlap:
//
//   for s down: state = checkpoint s;  run 4s to 4s + 3;  reverse 4s + 3 to 4s
//
//===----------------------------------------------------------------------===//

#include "AD/Reverse/Sweeps.h"
#include "Analysis/Induction.h"
#include "Analysis/Sources.h"
#include "IR/Runtime.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace cuclad;

/// Checkpoints are in local memory, which the driver reserves for each resident
/// thread: up to 1 GB on a large GPU.
static constexpr uint64_t CheckpointBytes = 4096;
static constexpr uint64_t MinSlots = 6, MaxSlots = 512;
/// The most trips, operations and registers of a stretch.
static constexpr int64_t MaxStretch = 8;
static constexpr uint64_t MaxStretchOperations = 800, MaxStretchWords = 128;

class Sweeps::Replay {
public:
  Replay(Sweeps &S, Op &Loop, Op &Backward, const ObjectSet &State,
         llvm::function_ref<void()> ReverseTrip);
  void run(Value *Counter);

private:
  /// Values for Carried, and then for Undone.
  using Variables = SmallVector<Value *>;

  int64_t chooseStretch() const;
  Value *number(int64_t N) const { return Ctx.constant(Ctx.Int, N); }
  Value *tripOf(Builder At, Value *Counter, Value *Start) const;
  Value *firstTripOf(Builder At, Value *Stretch) const {
    return At.binary(Opcode::Mul, Stretch, number(Length));
  }

  Variables runTrip(Pass &Into, Builder At, Value *Trip, const Variables &From);
  Variables advance(Builder At, Value *First, Value *Trips, Variables From);
  Variables rewind(Builder At, Value *Trips, Variables Late);
  Variables carryBack(Op &Outer, Builder At, int64_t Trips, Variables Last);
  void reverseTrips(Builder At, Value *First, int64_t Trips, Variables From);

  void keep(Builder At, Value *Slot, const Variables &Values);
  Variables restore(Builder At, Value *Slot, const Variables &Rewound);
  void makeSlots();
  void fillSlots(Builder Before);
  Value *slotBefore(Builder At, Value *Stretch) const;
  Variables carryNextSlot(Op &Outer, Builder At);
  void loadNextSlot(Op &Outer, Builder At, Value *Stretch,
                    const Variables &Early);
  Variables fetch(Op &Outer, Builder At, Value *Stretch,
                  const Variables &Rewound);

  Sweeps &S;
  Context &Ctx;
  Level &Around;
  Op &Loop, &Backward;
  const ObjectSet &State;
  llvm::function_ref<void()> ReverseTrip;
  /// The variables that checkpoints hold, those that can be run backwards
  /// instead, and the local objects.
  Variables Carried, Undone, Objects;
  SmallVector<Value *> Arrays;
  int64_t Length = 1, Slots = 0;
  bool AllFit = false;
  /// The numbers of trips, and of whole stretches.
  Value *Count = nullptr, *Stretches = nullptr;
};

Sweeps::Replay::Replay(Sweeps &S, Op &Loop, Op &Backward,
                       const ObjectSet &State,
                       llvm::function_ref<void()> ReverseTrip)
    : S(S), Ctx(S.Ctx), Around(*S.Innermost), Loop(Loop), Backward(Backward),
      State(State), ReverseTrip(ReverseTrip),
      Objects(S.outerObjects(Loop, State)) {
  for (Value *Arg : Loop.Args)
    if (!inductionOf(Arg) && !onlyAccumulates(Arg))
      (congruenceOf(Arg) ? Undone : Carried).push_back(Arg);
}

int64_t Sweeps::Replay::chooseStretch() const {
  if (!S.P.Request.IsFast || !S.P.Request.Allowed.Stretches ||
      Around.Saves != SavedIn::Registers || Carried.empty() ||
      S.Pointers->any(State, [](const Object &O) { return !O.isShared(); }))
    return 1;
  uint64_t Operations = 0, Words = 0;
  llvm::DenseSet<Value *> Wanted;
  // What is not a value would be overwritten by the stretch's next trip. And
  // the adjoints of gathers cost more than any checkpoint.
  bool IsHeavy = anyOp(Loop.body(), [&](Op &O) {
    Operations += !O.isAddressStep();
    if (!S.P.Work.contains(&O))
      return O.is(Opcode::Var);
    Words += O.is(Opcode::Load, Opcode::Store) && !baseOf(O.operand(0))->Def;
    if (O.is(Opcode::Mul, Opcode::Div, Opcode::Math))
      for (Value *V : O.operands())
        if (V->producer() && isDefinedInside(V, Loop) &&
            Wanted.insert(V).second)
          Words += llvm::divideCeil(V->Ty->Size, 4);
    return O.repeats() || O.is(Opcode::Call, Opcode::Copy, Opcode::Fill) ||
           (O.is(Opcode::Load) && comesFromData(O.operand(0)));
  });
  int64_t Trips = IsHeavy ? 1 : MaxStretch;
  while (Trips > 1 && (Trips * Operations > MaxStretchOperations ||
                       Trips * Words > MaxStretchWords))
    Trips /= 2;
  return Trips;
}

/// \p Start is null if \p Counter counts the trips itself.
Value *Sweeps::Replay::tripOf(Builder At, Value *Counter, Value *Start) const {
  return Start ? At.cast(At.binary(Opcode::Sub, Counter, Start), Ctx.Int)
               : Counter;
}

Sweeps::Replay::Variables Sweeps::Replay::runTrip(Pass &Into, Builder At,
                                                  Value *Trip,
                                                  const Variables &From) {
  S.prepareReplay(Into, Loop, State);
  for (Value *Arg : Loop.Args)
    Into.Copy.Values[Arg] = inductionOf(Arg) ? S.inductionAt(Arg, Trip, At)
                                             : Ctx.undefined(Arg->Ty);
  for (auto [Arg, V] : llvm::zip(llvm::concat<Value *>(Carried, Undone), From))
    Into.Copy.Values[Arg] = V;
  SmallVector<Value *> Yielded = S.forward(Loop.body(), Into, At);
  Variables Next;
  for (Value *Arg : llvm::concat<Value *>(Carried, Undone))
    Next.push_back(Yielded[Arg->Index]);
  return Next;
}

/// Writes a loop from \p First up to \p End that carries \p Values, which
/// become its results. \p Step gets the counter and the loop's variables, and
/// returns their next values.
static void
repeat(Builder At, Value *First, Value *End, SmallVector<Value *> &Values,
       llvm::function_ref<SmallVector<Value *>(Builder, Value *,
                                               SmallVector<Value *>)>
           Step) {
  Op &Steps = At.createFor(First, Opcode::Lt, End, 1, "_step");
  for (Value *&V : Values)
    V = At.carry(Steps, V, V->Name);
  for (auto [I, V] :
       llvm::enumerate(Step(At.atEnd(Steps.body()), Steps.Args[0], Values)))
    Steps.body().yield().setOperand(I + 1, V);
  Values.assign(Steps.Results.begin() + 1, Steps.Results.end());
}

Sweeps::Replay::Variables Sweeps::Replay::advance(Builder At, Value *First,
                                                  Value *Trips,
                                                  Variables From) {
  auto Step = [&](Builder In, Value *Done, const Variables &Values) {
    Pass Skipping;
    return runTrip(Skipping, In, In.binary(Opcode::Add, First, Done), Values);
  };
  if (Trips->equals(1))
    return Step(At, number(0), From);
  repeat(At, number(0), Trips, From, Step);
  return From;
}

/// What Undone held \p Trips before it held \p Late.
Sweeps::Replay::Variables Sweeps::Replay::rewind(Builder At, Value *Trips,
                                                 Variables Late) {
  auto Step = [&](Builder In, Value *, Variables Values) {
    for (auto [Arg, V] : llvm::zip(Undone, Values)) {
      Congruence Moves = *congruenceOf(Arg);
      V = In.binary(Opcode::Mul,
                    In.binary(Opcode::Sub, V, S.recall(Moves.Increment)),
                    Ctx.constant(V->Ty, Moves.InverseFactor));
      V->Name = Arg->Name;
    }
    return Values;
  };
  if (Late.empty() || Trips->equals(1))
    return Step(At, nullptr, Late);
  repeat(At, number(0), Trips, Late, Step);
  return Late;
}

/// Has \p Outer take Undone back from \p Last, by \p Trips at a time. Returns
/// what it holds before those.
Sweeps::Replay::Variables Sweeps::Replay::carryBack(Op &Outer, Builder At,
                                                    int64_t Trips,
                                                    Variables Last) {
  for (auto [Arg, V] : llvm::zip(Undone, Last))
    V = At.carry(Outer, V, Arg->Name);
  Variables Earlier = rewind(At, number(Trips), Last);
  for (auto [Moving, V] : llvm::zip(Last, Earlier))
    Outer.body().yield().setOperand(Moving->Index, V);
  return Earlier;
}

void Sweeps::Replay::reverseTrips(Builder At, Value *First, int64_t Trips,
                                  Variables From) {
  std::deque<Pass> Passes(Trips);
  for (auto [I, Each] : llvm::enumerate(Passes))
    From = runTrip(Each, At, At.binary(Opcode::Add, First, number(I)), From);
  At.IsAdjoint = true;
  for (Pass &Each : llvm::reverse(Passes)) {
    Entered Body(S, Loop.body(), At, SavedIn::Registers, &Each);
    if (&Each != &Passes.back())
      Body.Own.Start->Message = "The iteration before";
    ReverseTrip();
  }
}

void Sweeps::Replay::keep(Builder At, Value *Slot, const Variables &Values) {
  for (auto [I, Array] : llvm::enumerate(Arrays)) {
    Value *Place = At.element(Array, Slot);
    if (I < Carried.size())
      At.store(Place, Values[I]);
    else
      S.copyState(At, Objects[I - Carried.size()], Place,
                  S.Storage[Objects[I - Carried.size()]]);
  }
}

Sweeps::Replay::Variables Sweeps::Replay::restore(Builder At, Value *Slot,
                                                  const Variables &Rewound) {
  Variables Values;
  for (auto [Arg, Array] : llvm::zip(Carried, Arrays))
    Values.emplace_back(At.load(At.element(Array, Slot)))->Name = Arg->Name;
  for (auto [Var, Array] :
       llvm::zip(Objects, llvm::drop_begin(Arrays, Carried.size())))
    S.copyState(At, Var, S.Storage[Var], At.element(Array, Slot));
  llvm::append_range(Values, Rewound);
  return Values;
}

void Sweeps::Replay::makeSlots() {
  uint64_t Bytes = 0;
  for (Value *Arg : Carried)
    Bytes += Arg->Ty->Size;
  for (Value *Var : Objects)
    Bytes += Var->Ty->Element->Size;
  uint64_t Room =
      std::clamp(CheckpointBytes / (Bytes + sizeof(int)), MinSlots, MaxSlots);
  uint64_t Needed = S.P.Loops[&Loop].Bound.value_or(UINT64_MAX) / Length;
  AllFit = Needed <= Room;
  Slots = int64_t(std::clamp<uint64_t>(Needed, 2, Room));
  // One more is for the trips that are left over.
  int64_t Size = Slots + (Length > 1);
  for (Value *Arg : Carried)
    Arrays.push_back(S.newStorage(Ctx.arrayOf(Arg->Ty, Size), Arg->Name));
  for (Value *Var : Objects)
    Arrays.push_back(
        S.newStorage(Ctx.arrayOf(Var->Ty->Element, Size), Var->Name));
}

void Sweeps::Replay::fillSlots(Builder Before) {
  if (Around.Saves != SavedIn::Registers) {
    Variables Values;
    for (Value *Arg : llvm::concat<Value *>(Carried, Undone))
      Values.push_back(S.recall(Loop.operand(Arg->Index)));
    if (!AllFit)
      return keep(Before, number(0), Values);
    repeat(Before, number(0), Count, Values,
           [&](Builder In, Value *Trip, const Variables &Now) {
             llvm::SaveAndRestore Open(Around.Open, In.Before->parentOp());
             keep(In, Trip, Now);
             return advance(In, Trip, number(1), Now);
           });
    return;
  }
  // The forward sweep fills the slots, so a short loop is never advanced.
  Cloner &Copy = Around.Forward->Copy;
  Builder Early = Before.atStart(Copy.Ops[&Loop]->body());
  std::optional<CountedLoop> Counted = asCountedLoop(Loop);
  Value *Trip = Counted ? tripOf(Early, Copy.map(Counted->Counter),
                                 Copy.map(Counted->Start))
                        : Copy.map(S.P.Loops[&Loop].Current);
  Value *IsDue =
      Length == 1
          ? Early.binary(Opcode::Lt, Trip, number(Slots))
          : Early.binary(Opcode::Eq,
                         Early.binary(Opcode::And, Trip, number(Length - 1)),
                         number(0));
  Builder Then = Early.atEnd(*Early.createIf(IsDue).Regions[0]);
  if (Length > 1)
    Trip = Then.math(
        "min", {Then.binary(Opcode::Div, Trip, number(Length)), number(Slots)},
        Ctx.Int);
  keep(Then, Trip, Copy.map(Carried));
}

Value *Sweeps::Replay::slotBefore(Builder At, Value *Stretch) const {
  Value *Slot = At.binary(Opcode::Sub, Stretch, number(1));
  if (!AllFit)
    Slot = At.math("min", {Slot, number(Slots - 1)}, Ctx.Int);
  return At.math("max", {Slot, number(0)}, Ctx.Int);
}

/// A stretch's checkpoint is mostly in the slot of its own number. If it is
/// small, \p Outer loads that while it reverses the stretch after.
Sweeps::Replay::Variables Sweeps::Replay::carryNextSlot(Op &Outer, Builder At) {
  constexpr size_t MaxVariables = 4;
  if (!Objects.empty() || Carried.size() > MaxVariables)
    return {};
  At = At.before(Outer);
  Variables Early = restore(At, slotBefore(At, Stretches), {});
  for (Value *&V : Early)
    V = At.carry(Outer, V, V->Name);
  return Early;
}

void Sweeps::Replay::loadNextSlot(Op &Outer, Builder At, Value *Stretch,
                                  const Variables &Early) {
  if (Early.empty())
    return;
  for (auto [Arg, V] :
       llvm::zip(Early, restore(At, slotBefore(At, Stretch), {})))
    Outer.body().yield().setOperand(Arg->Index, V);
}

/// The variables before \p Stretch: those of the nearest checkpoint, advanced
/// to there, which leaves more checkpoints.
Sweeps::Replay::Variables Sweeps::Replay::fetch(Op &Outer, Builder At,
                                                Value *Stretch,
                                                const Variables &Rewound) {
  Variables Early = carryNextSlot(Outer, At);
  if (AllFit) {
    loadNextSlot(Outer, At, Stretch, Early);
    return Early.empty()
               ? restore(At, Stretch, Rewound)
               : llvm::to_vector(llvm::concat<Value *const>(Early, Rewound));
  }
  Builder Top = At.before(*S.Prologue);
  Value *Schedule =
      Top.var(RuntimeCall::NewSchedule, "_schedule",
              Top.decay(Top.var(Ctx.arrayOf(Ctx.Int, Slots), "_iterations")));
  Schedule->Def->Capacity = Slots;
  At.before(Outer).runtime(
      RuntimeCall::StartSchedule,
      {Schedule, Stretches,
       Around.Saves == SavedIn::Registers ? Stretches : number(1)});
  auto Ask = [&](Builder In, RuntimeCall Call, ArrayRef<Value *> Operands,
                 const char *Name) {
    Value *Answer = In.runtime(Call, Operands, Ctx.Int).result();
    Answer->Name = Name;
    return Answer;
  };
  Value *Slot =
      Ask(At, RuntimeCall::NearestCheckpoint, {Schedule, Stretch}, "_slot");
  Value *From = Ask(At, RuntimeCall::TripOfCheckpoint, {Schedule, Slot}, "");
  Variables Values = rewind(
      At, firstTripOf(At, At.binary(Opcode::Sub, Stretch, From)), Rewound);
  if (Early.empty()) {
    Values = restore(At, Slot, Values);
  } else {
    Op &IsThere = At.createIf(At.binary(Opcode::Eq, Slot, Stretch));
    Variables Late = restore(At.atEnd(*IsThere.Regions[1]), Slot, {});
    for (auto [Loaded, V] : llvm::zip(Early, Late))
      (V = At.merge(IsThere, Loaded, V))->Name = Loaded->Name;
    Values.insert(Values.begin(), Late.begin(), Late.end());
  }
  repeat(At, From, Stretch, Values,
         [&](Builder In, Value *Step, const Variables &Now) {
           Variables Next =
               advance(In, firstTripOf(In, Step), number(Length), Now);
           Value *Free = Ask(In, RuntimeCall::SlotForCheckpoint,
                             {Schedule, Step, Stretch}, "_slot");
           Op &Keeps = In.createIf(In.binary(Opcode::Ge, Free, number(0)));
           keep(In.atEnd(*Keeps.Regions[0]), Free, Next);
           return Next;
         });
  loadNextSlot(Outer, At, Stretch, Early);
  llvm::copy(Rewound, Values.begin() + Carried.size());
  return Values;
}

void Sweeps::Replay::run(Value *Counter) {
  Around.Open = &Backward;
  Builder Before = S.B.before(Backward), Inside = S.B.atStart(Backward.body());
  Before.IsAdjoint = Inside.IsAdjoint = false;
  std::optional<CountedLoop> Counted = asCountedLoop(Loop);
  Value *Trip =
      tripOf(Inside, Counter, Counted ? S.recall(Counted->Start) : nullptr);
  Variables Last;
  for (Value *Arg : Undone)
    Last.push_back(S.recall(Loop.Results[Arg->Index]));
  Variables Rewound = carryBack(Backward, Inside, 1, Last);
  if (Carried.empty() && Objects.empty())
    return reverseTrips(Inside, Trip, 1, Rewound);

  Length = chooseStretch();
  Count = S.recall(S.P.Loops[&Loop].Count);
  Stretches = Before.binary(Opcode::Div, Count, number(Length));
  makeSlots();
  fillSlots(Before);
  if (Length == 1)
    return reverseTrips(Inside, Trip, 1,
                        fetch(Backward, Inside, Trip, Rewound));
  S.P.Reports.remark(
      Loop.Where, false,
      "one checkpoint serves " + std::to_string(Length) +
          " iterations of this loop, whose values stay in registers");

  // The given loop is left with the trips after the last whole stretch.
  Value *Rest = firstTripOf(Before, Stretches);
  Op &Test = *Backward.Regions[0]->yield().operand(0)->Def;
  Test.setOperand(1, Before.binary(Opcode::Add, Test.operand(1),
                                   Before.cast(Rest, Counter->Ty)));
  Value *Ahead = Inside.binary(Opcode::Sub, Trip, Rest);
  Value *Slot = Before.math("min", {Stretches, number(Slots)}, Ctx.Int);
  reverseTrips(Inside, Trip, 1,
               advance(Inside, Rest, Ahead,
                       restore(Inside, Slot, rewind(Inside, Ahead, Rewound))));

  Builder After = Before.after(Backward);
  Op &Whole = After.createFor(After.binary(Opcode::Sub, Stretches, number(1)),
                              Opcode::Ge, number(0), -1, "_stretch");
  Backward.Unrolling = Whole.Unrolling = 1;
  Whole.IsBatch = true;
  Around.Open = &Whole;
  Inside = After.atStart(Whole.body());
  Last.assign(Backward.Results.begin() + 1, Backward.Results.end());
  Rewound = carryBack(Whole, Inside, Length, Last);
  Variables First = fetch(Whole, Inside, Whole.Args[0], Rewound);
  reverseTrips(Inside, firstTripOf(Inside, Whole.Args[0]), Length, First);
}

void Sweeps::replay(Op &Loop, Op &Backward, const ObjectSet &State,
                    llvm::function_ref<void()> ReverseTrip) {
  Replay(*this, Loop, Backward, State, ReverseTrip).run(Backward.Args[0]);
}
