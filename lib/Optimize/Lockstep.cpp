//===- Lockstep.cpp - Sums that a warp makes under divergence -------------===//
//
//   for j: if (c) { A; p[j] += x }
//   =>  for j: if (c) A;  if (any_lane(c)) lanes_add(&p[j], c ? x : 0)
//
// Shuffles need all lanes, so those that would skip a sum, or have left its
// loop, come along with terms of zero. Nothing rests on their doing so:
// lanes_add tests the warp and the addresses each time.
//
//===----------------------------------------------------------------------===//

#include "Analysis/Induction.h"
#include "Analysis/Uniformity.h"
#include "IR/Runtime.h"
#include "Optimize/Accumulation.h"

using namespace cuclad;

static bool isLanesAdd(Op &O) {
  return O.is(RuntimeCall::LanesAddAgreeing, RuntimeCall::LanesAddDiffering,
              RuntimeCall::LanesAddAnywhere);
}

/// The trips of a parallel loop are as threads, and stay apart.
Op *cuclad::outermostLoopInStep(Op &O) {
  Op *Found = nullptr;
  for (Op *Outer = O.parentOp(); Outer && !Outer->IsParallel;
       Outer = Outer->parentOp()) {
    if (Outer->repeats() && anyOp(*Outer, [](Op &Each) {
          return Each.Effects == Effect::Collective ||
                 Each.is(Opcode::Barrier, Opcode::WarpBarrier,
                         Opcode::Recursion, Opcode::Recurse);
        }))
      break;
    if (Outer->is(Opcode::Loop))
      Found = Outer;
  }
  return Found;
}

namespace {

class Stepper {
public:
  explicit Stepper(const Accumulator &A)
      : A(A), Ctx(*A.F.Ctx), Uniform(A.F), Likely(A.F, /*Hopeful=*/true) {}
  /// All lanes come to \p O. Those for which \p Runs holds are to run it.
  void enter(Op &O, Value *Runs);

private:
  bool keepsTogether(Op &O) const {
    return O.Regions.empty() ||
           (A.IsKernel ? Uniform.keepsTogether(O)
                       : O.is(Opcode::Loop) && tripCountOf(Ctx, O));
  }
  bool interferes(Op &Later, Op &Sum) const;
  bool canJoin(Op &Earlier, Op &Sum) const;
  Op *findLastSum(Op &O) const;
  Value *lift(Op &Sum, Region &To);
  void predicate(Region &R, Value *Runs);
  void branch(Op &If, Value *Runs);
  void loop(Op &Loop, Value *Runs);
  void countDown(Op &Loop, Value *Floor, Value *Runs);
  void predicateTrip(Op &Loop, Region &Trip, Value *Runs, unsigned First,
                     unsigned End);
  bool countsDownToMeet(Op &Loop) const;
  Value *anyLane(Builder B, Value *Holds) {
    return B.runtime(RuntimeCall::AnyLane, Holds, Ctx.Bool).result();
  }

  const Accumulator &A;
  Context &Ctx;
  Uniformity Uniform, Likely;
};

} // namespace

bool Stepper::interferes(Op &Later, Op &Sum) const {
  return anyOp(Later, [&](Op &O) {
    return !onlyAdds(O) && llvm::any_of(Sum.operands(), [&](Value *V) {
      return V->Ty->isPointer() && A.mayTouch(O, V);
    });
  });
}

/// Whether \p Earlier, which is under a vote, may become a part of \p Sum.
/// Their shuffles then overlap.
bool Stepper::canJoin(Op &Earlier, Op &Sum) const {
  constexpr size_t MaxWords = 16;
  auto IsTerm = [](Value *V) { return V->Ty->isReal(); };
  return Earlier.is(RuntimeCall::LanesAddAgreeing) &&
         Sum.is(RuntimeCall::LanesAddAgreeing) &&
         Earlier.ElementType == Sum.ElementType &&
         size_t(llvm::count_if(Earlier.operands(), IsTerm) +
                llvm::count_if(Sum.operands(), IsTerm)) <= MaxWords &&
         std::none_of(Earlier.parentOp()->getIterator(), Sum.getIterator(),
                      [&](Op &O) { return interferes(O, Earlier); });
}

/// The one sum in \p O, if it is in branches only and may as well follow them.
Op *Stepper::findLastSum(Op &O) const {
  SmallVector<Op *> Sums;
  anyOp(O, [&](Op &Each) {
    if (isLanesAdd(Each))
      Sums.push_back(&Each);
    return Sums.size() > 1;
  });
  if (Sums.size() != 1)
    return nullptr;
  for (Op *At = Sums[0]; At != &O; At = At->parentOp())
    if (!At->parentOp()->is(Opcode::If) ||
        std::any_of(std::next(At->getIterator()), At->Parent->Ops.end(),
                    [&](Op &Later) { return interferes(Later, *Sums[0]); }))
      return nullptr;
  return Sums[0];
}

/// Moves \p Sum out of its branches into \p To. Returns whether a lane would
/// have come to it.
Value *Stepper::lift(Op &Sum, Region &To) {
  Builder B(Ctx, Sum);
  Value *Came = Ctx.boolean(true);
  while (Sum.Parent != &To) {
    Op &If = *Sum.parentOp();
    auto Export = [&](Value *V) {
      Value *Zero = Ctx.constant(V->Ty, 0);
      return Sum.Parent == If.Regions[0] ? B.merge(If, V, Zero)
                                         : B.merge(If, Zero, V);
    };
    for (auto [I, V] : llvm::enumerate(Sum.operands()))
      if (!V->Ty->isPointer())
        Sum.setOperand(I, Export(V));
    Came = Export(Came);
    Sum.moveBefore(*std::next(If.getIterator()));
  }
  return Came;
}

void Stepper::predicate(Region &R, Value *Runs) {
  Op *Guard = nullptr, *Lifted = nullptr;
  for (auto It = R.Ops.begin(); !It->is(Opcode::Yield);) {
    Op &O = *It++;
    Op *Sum = Runs->equals(1) && keepsTogether(O) ? nullptr : findLastSum(O);
    if (!Sum && !O.Regions.empty() && anyOp(O, isLanesAdd)) {
      Guard = nullptr;
      enter(O, Runs);
      continue;
    }
    if (!Runs->equals(1)) {
      if (!Guard)
        Guard = &Builder(Ctx, O).createIf(Runs);
      O.moveBefore(Guard->Regions[0]->yield());
    }
    if (!Sum)
      continue;
    Guard = nullptr;
    Value *Came = lift(*Sum, R);
    if (Sum == &O)
      continue;
    Builder B(Ctx, *Sum);
    if (Lifted && canJoin(*Lifted, *Sum)) {
      Op &Earlier = *Lifted->parentOp(), &Vote = *Earlier.operand(0)->Def;
      Came = B.binary(Opcode::Or, Vote.operand(0), Came);
      for (Value *V : Lifted->operands())
        Sum->addOperand(V);
      Earlier.erase();
      Vote.erase();
    }
    Sum->moveBefore(B.createIf(anyLane(B, Came)).Regions[0]->yield());
    Lifted = Sum;
  }
}

/// The constant that \p Loop's first Arg counts down to, if that is its test.
static Value *floorOf(Op &Loop) {
  Op *Test = Loop.Regions[0]->yield().operand(0)->from(Opcode::Ge);
  if (!Test || Loop.Args.empty() || Test->operand(0) != Loop.Args[0] ||
      !Test->operand(1)->isConstant() || Loop.Regions[0]->Ops.size() > 2)
    return nullptr;
  const Type *Ty = Loop.Args[0]->Ty;
  std::optional<Induction> Moves = inductionOf(Loop.Args[0]);
  return Moves && Moves->Descends && Moves->Step->equals(1) && Ty->Signed &&
                 Ty->Size >= 4 && Loop.Results[0]->Users.empty()
             ? Test->operand(1)
             : nullptr;
}

void Stepper::enter(Op &O, Value *Runs) {
  if (Runs->equals(1) && keepsTogether(O)) {
    for (Region *R : O.Regions)
      predicate(*R, Runs);
  } else if (O.is(Opcode::If)) {
    branch(O, Runs);
  } else if (Value *Floor = floorOf(O)) {
    countDown(O, Floor, Runs);
  } else {
    loop(O, Runs);
  }
}

void Stepper::branch(Op &If, Value *Runs) {
  Builder B(Ctx, If);
  Value *Test = If.operand(0);
  SmallVector<Value *> Slots;
  for (Value *V : If.Results)
    Slots.push_back(B.var(V->Ty, V->Name));
  for (auto [I, Old] : llvm::enumerate(If.Regions)) {
    Value *Takes =
        B.binary(Opcode::And, Runs, I ? B.unary(Opcode::Not, Test) : Test);
    for (auto [Slot, V] : llvm::zip(Slots, Old->yield().operands()))
      B.atEnd(*Old).store(Slot, V);
    bool Meets = anyOp(*Old, isLanesAdd);
    Region &New = *B.createIf(Meets ? anyLane(B, Takes) : Takes).Regions[0];
    splice(*Old, New.yield());
    if (Meets)
      predicate(New, Takes);
  }
  for (auto [V, Slot] : llvm::zip(If.Results, Slots))
    V->replaceWith(B.load(Slot));
  If.erase();
}

/// Puts \p Trip back into \p Loop for the lanes that run it. In the others, the
/// variables from \p First to \p End keep their values.
void Stepper::predicateTrip(Op &Loop, Region &Trip, Value *Runs, unsigned First,
                            unsigned End) {
  Op &Yield = Loop.body().yield();
  predicate(Trip, Runs);
  splice(Trip, Yield);
  Trip.Owner->erase();
  Builder B(Ctx, Yield);
  Op &Moves = B.createIf(Runs);
  for (unsigned I = First; I < End; ++I)
    Yield.setOperand(I, B.merge(Moves, Yield.operand(I), Loop.Args[I]));
}

/// All lanes count down from the warp's greatest start, and each joins in at
/// its own.
void Stepper::countDown(Op &Loop, Value *Floor, Value *Runs) {
  Builder B(Ctx, Loop);
  Region &Trip = *B.createIf(Ctx.boolean(true)).Regions[0];
  splice(Loop.body(), Trip.yield());
  Builder In = B.atEnd(Loop.body());
  Value *Counter = Loop.Args[0];
  if (!Loop.operand(0)->isConstant()) {
    Value *Own = B.select(Runs, Loop.operand(0),
                          Ctx.constant(Counter->Ty, Floor->Int - 1));
    Loop.setOperand(
        0, B.runtime(RuntimeCall::GreatestInWarp, Own, Own->Ty).result());
    Loop.Unrolling = 0;
    Runs = In.binary(Opcode::Le, Counter, Own);
  }
  predicateTrip(Loop, Trip, Runs, 1, Loop.Args.size());
  Loop.body().yield().setOperand(
      0, In.binary(Opcode::Sub, Counter, Ctx.constant(Counter->Ty, 1)));
}

/// Whether lanes that made different numbers of trips start \p Loop at
/// different counts, and would have the same addresses at the same count.
bool Stepper::countsDownToMeet(Op &Loop) const {
  std::optional<Induction> Moves =
      Loop.Args.empty() ? std::nullopt : inductionOf(Loop.Args[0]);
  return Moves && Moves->Descends && Moves->Step->equals(1) &&
         Loop.Args[0]->Ty->isInt() && Loop.Args[0]->Ty->Signed &&
         Loop.Args[0]->Ty->Size >= 4 && Loop.Results[0]->Users.empty() &&
         Uniform.of(Loop.Args[0]) == Uniformity::Thread &&
         Likely.of(Loop.Args[0]) != Uniformity::Thread &&
         anyOp(Loop, [](Op &O) { return O.is(RuntimeCall::LanesAddAgreeing); });
}

void Stepper::loop(Op &Loop, Value *Runs) {
  Region &Head = *Loop.Regions[0], &Body = Loop.body();
  Builder B(Ctx, Loop);
  bool Aligns = countsDownToMeet(Loop);
  unsigned Count = Loop.Args.size();
  Loop.Unrolling = 0;
  Value *Going = B.carry(Loop, Runs, "_going"), *Waits = Ctx.boolean(false);

  // The body stands aside while each lane's own test goes in front of it.
  Region &Trip = *B.createIf(Ctx.boolean(true)).Regions[0];
  splice(Body, Trip.yield());
  Builder In = B.atEnd(Body);
  Value *Counter = Loop.Args[0];
  if (Aligns) {
    Value *Own = B.select(Runs, Loop.operand(0), Ctx.constant(Counter->Ty, 0));
    Loop.setOperand(
        0, B.runtime(RuntimeCall::GreatestInWarp, Own, Own->Ty).result());
    Waits = In.binary(Opcode::And, Going, In.binary(Opcode::Gt, Counter, Own));
  }
  Op &Asks =
      In.createIf(In.binary(Opcode::And, Going, In.unary(Opcode::Not, Waits)));
  splice(Head, Asks.Regions[0]->yield());
  Value *Holds = In.merge(Asks, Head.yield().operand(0), Ctx.boolean(false));
  Head.yield().setOperand(0, anyLane(B.atEnd(Head), Going));
  predicateTrip(Loop, Trip, Holds, Aligns, Count);
  if (Aligns)
    Body.yield().setOperand(
        0, In.binary(Opcode::Sub, Counter, Ctx.constant(Counter->Ty, 1)));
  Body.yield().setOperand(Going->Index, In.binary(Opcode::Or, Waits, Holds));
}

void cuclad::keepLanesInStep(Accumulator &A) {
  llvm::SetVector<Op *> Roots;
  for (Op *Sum : collect(*A.F.Body, isLanesAdd))
    if (Op *Root = outermostLoopInStep(*Sum))
      Roots.insert(Root);
  if (Roots.empty())
    return;
  Stepper Lanes(A);
  for (Op *Root : Roots)
    Lanes.enter(*Root, A.F.Ctx->boolean(true));
  repairScopes(A.F);
  normalize(A.F);
}
