//===- Lockstep.cpp - Sums that a warp makes under divergence -------------===//
//
//   for j: if (c) { A; p[j] += x }
//   =>  for j: if (any_lane(c)) { if (c) A;  lanes_add(&p[j], c ? x : 0) }
//
// Shuffles need all lanes, so those that would skip a sum, or have left its
// loop, come along with terms of zero. Nothing rests on their doing so:
// lanes_add tests the warp and the addresses each time.
//
//===----------------------------------------------------------------------===//

#include "Analysis/Chain.h"
#include "Analysis/Induction.h"
#include "Analysis/Uniformity.h"
#include "IR/Runtime.h"
#include "Optimize/Accumulation.h"

#include "llvm/ADT/DenseSet.h"

using namespace cuclad;

/// The longest run that lanes with one address sum at once, and the longest
/// that lanes with different ones take in turn.
static constexpr size_t MaxSharedRun = 32, MaxScatteredRun = 8;

static bool isLanesAdd(Op &O) {
  return O.is(RuntimeCall::LanesAddAgreeing, RuntimeCall::LanesAddDiffering,
              RuntimeCall::LanesAddAnywhere);
}

/// The outermost loop around \p O in which lanes may be kept in step, or null.
/// The trips of a parallel loop are as threads, and stay apart.
static Op *outermostLoopOf(Op &O) {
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

static bool lanesMayPart(Op &O, const Uniformity &Uniform) {
  Op *Root = outermostLoopOf(O);
  for (Op *Outer = &O; Root && Outer != Root;)
    if (Outer = Outer->parentOp(); !Uniform.keepsTogether(*Outer))
      return true;
  return false;
}

/// Whether adjacent lanes may well have one address: it comes from data, or
/// `threadIdx.x` enters it at most as a dividend.
static bool mayAgreeInGroups(Value *Address) {
  llvm::SmallSetVector<Value *, 16> Sources;
  Sources.insert(Address);
  for (size_t I = 0; I < Sources.size(); ++I) {
    Op *O = Sources[I]->Def;
    if (!O || O->is(Opcode::Load, Opcode::Div, Opcode::Shr) ||
        Sources[I]->Ty->isReal())
      continue;
    if (O->is(Opcode::Builtin) && O->Coordinate == ThreadIdx)
      return false;
    SmallVector<Value *, 2> Choices = choicesOf(Sources[I]);
    Sources.set_union(Choices.empty() ? O->operands() : ArrayRef(Choices));
  }
  return true;
}

static void addTogether(Accumulator &A, ArrayRef<Op *> Run, bool Agree) {
  Context &Ctx = *A.F.Ctx;
  Value *Address = Run[0]->operand(0), *Root = rootOf(Address);
  Op *Last = A.lastOf(Run);
  if (!Last || !Root || Root->from(Opcode::Var) ||
      !Address->Ty->Element->isReal())
    return;
  Builder B(Ctx, *Last);
  const Type *Bytes = Ctx.pointerTo(Ctx.Char);
  Value *Offset = B.make(
      Opcode::Sub, {B.cast(Address, Bytes), B.cast(Root, Bytes)}, Ctx.Long);
  Op &Call = B.runtime(Agree        ? RuntimeCall::LanesAddAgreeing
                       : A.IsKernel ? RuntimeCall::LanesAddDiffering
                                    : RuntimeCall::LanesAddAnywhere,
                       {Root, Offset});
  Call.ElementType = Address->Ty->Element;
  A.replaceRun(
      Run, Call,
      Agree ? "a sum over the lanes that have one, which are kept in step"
            : "an atomic on a run of words, for which the lanes are kept in "
              "step and grouped by address");
}

void cuclad::sumAcrossLanes(Accumulator &A) {
  Uniformity Uniform(A.F), Likely(A.F, /*Hopeful=*/true);
  auto IsShared = [](Op &O) {
    return accumulates(O, Sharing::Warp) || accumulates(O, Sharing::Anyone) ||
           accumulates(O, Sharing::Unknown);
  };
  std::vector<SmallVector<Op *>> Runs = findRuns(A, IsShared);
  llvm::DenseSet<Op *> InRuns;
  for (ArrayRef<Op *> Run : Runs)
    if (Run.size() > 1)
      InRuns.insert(Run.begin(), Run.end());
  for (ArrayRef<Op *> Run : Runs) {
    Op &First = *Run[0];
    if (A.IsKernel && accumulates(First, Sharing::Unknown))
      continue;
    bool IsSure = accumulates(First, Sharing::Warp);
    bool Agree = A.IsKernel && A.Allowed.Reductions &&
                 (IsSure || Likely.of(First.operand(0)) != Uniformity::Thread);
    bool Part = !A.IsKernel || lanesMayPart(First, Uniform);
    bool InGroups = A.Allowed.Runs && mayAgreeInGroups(First.operand(0));
    // Lanes that stay together have quicker ways, but for long runs.
    if (Agree ? IsSure && !Part && Run.size() <= MaxScatteredRun
              : !InGroups && (!Part || !A.Allowed.Runs ||
                              (A.IsKernel && !isScattered(First, Uniform))))
      continue;
    // Lanes in step would all meet at the entries of a table.
    if (Op *Root = outermostLoopOf(First);
        !Agree && Root && anyOp(*Root, [&](Op &O) {
          return O.is(Opcode::Accumulate) && O.Capacity &&
                 !accumulates(O, Sharing::Nobody) && !InRuns.contains(&O);
        }))
      continue;
    while (Run.size() > !Agree) {
      ArrayRef<Op *> Some =
          Run.take_front(Agree ? MaxSharedRun : MaxScatteredRun);
      addTogether(A, Some, Agree);
      Run = Run.drop_front(Some.size());
    }
  }
}

namespace {

class Stepper {
public:
  Stepper(Function &F, bool InKernel)
      : Ctx(*F.Ctx), Uniform(F), Likely(F, /*Hopeful=*/true),
        InKernel(InKernel) {}
  /// All lanes come to \p O. Those for which \p Runs holds are to run it.
  void enter(Op &O, Value *Runs);

private:
  void predicate(Region &R, Value *Runs);
  void branch(Op &If, Value *Runs);
  void loop(Op &Loop, Value *Runs);
  bool countsDownToMeet(Op &Loop) const;
  Value *anyLane(Builder B, Value *Holds) {
    return B.runtime(RuntimeCall::AnyLane, Holds, Ctx.Bool).result();
  }

  Context &Ctx;
  Uniformity Uniform, Likely;
  bool InKernel;
};

} // namespace

void Stepper::predicate(Region &R, Value *Runs) {
  Op *Guard = nullptr;
  for (auto It = R.Ops.begin(); !It->is(Opcode::Yield);) {
    Op &O = *It++;
    if (anyOp(O, isLanesAdd)) {
      Guard = nullptr;
      enter(O, Runs);
    } else if (!Runs->equals(1)) {
      if (!Guard)
        Guard = &Builder(Ctx, O).createIf(Runs);
      O.moveBefore(Guard->Regions[0]->yield());
    }
  }
}

void Stepper::enter(Op &O, Value *Runs) {
  if (isLanesAdd(O)) {
    for (unsigned I = 1; I < O.operands().size(); ++I)
      O.setOperand(I,
                   Builder(Ctx, O).select(Runs, O.operand(I),
                                          Ctx.constant(O.operand(I)->Ty, 0)));
  } else if (Runs->equals(1) &&
             (InKernel ? Uniform.keepsTogether(O)
                       : O.is(Opcode::Loop) && tripCountOf(Ctx, O))) {
    for (Region *R : O.Regions)
      predicate(*R, Runs);
  } else if (O.is(Opcode::If)) {
    branch(O, Runs);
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
  predicate(Trip, Holds);
  splice(Trip, Body.yield());
  Trip.Owner->erase();

  Op &Moves = In.createIf(Holds);
  for (unsigned I = Aligns; I < Count; ++I)
    Body.yield().setOperand(
        I, In.merge(Moves, Body.yield().operand(I), Loop.Args[I]));
  if (Aligns)
    Body.yield().setOperand(
        0, In.binary(Opcode::Sub, Counter, Ctx.constant(Counter->Ty, 1)));
  Body.yield().setOperand(Going->Index, In.binary(Opcode::Or, Waits, Holds));
}

void cuclad::keepLanesInStep(Accumulator &A) {
  llvm::SetVector<Op *> Roots;
  for (Op *Sum : collect(*A.F.Body, isLanesAdd))
    if (Op *Root = outermostLoopOf(*Sum))
      Roots.insert(Root);
  if (Roots.empty())
    return;
  Stepper Lanes(A.F, A.IsKernel);
  for (Op *Root : Roots)
    Lanes.enter(*Root, A.F.Ctx->boolean(true));
  repairScopes(A.F);
}
