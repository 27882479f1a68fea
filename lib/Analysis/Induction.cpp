//===- Induction.cpp - Counters and trip counts of loops ------------------===//

#include "Analysis/Induction.h"

#include "Analysis/Chain.h"
#include "IR/Builder.h"

#include "llvm/ADT/APInt.h"

using namespace cuclad;

static constexpr uint64_t MaxSimulatedTrips = 128;
/// Beyond this a bound is as good as none, and sums of bounds cannot overflow.
static constexpr int64_t Unbounded = int64_t(1) << 30;

Value *cuclad::stripIndexCasts(Value *V) {
  auto IsIndex = [](const Type *Ty) { return Ty->isInt() && Ty->Size >= 4; };
  while (V->from(Opcode::Cast) && IsIndex(V->Ty) &&
         IsIndex(V->Def->operand(0)->Ty))
    V = V->Def->operand(0);
  return V;
}

std::optional<Induction> cuclad::inductionOf(const Value *Arg) {
  const Op &Loop = *Arg->Def;
  if (Arg->TheKind != Value::Arg || !Loop.is(Opcode::Loop) ||
      !(Arg->Ty->isPointer() || (Arg->Ty->isInt() && !Arg->Ty->IsEnum)))
    return std::nullopt;
  // One conversion each way, through a type that is no narrower.
  auto Widened = [&](Value *V) {
    Op *Cast = V->from(Opcode::Cast);
    return Cast && V->Ty->isInt() && Cast->operand(0)->Ty->isInt()
               ? Cast->operand(0)
               : V;
  };
  Op *Next = Widened(Loop.body().yield().operand(Arg->Index))->producer();
  if (!Next || !Next->is(Opcode::Add, Opcode::Sub, Opcode::Offset) ||
      Next->result()->Ty->Size < Arg->Ty->Size ||
      Widened(Next->operand(0)) != Arg ||
      isDefinedInside(Next->operand(1), Loop))
    return std::nullopt;
  return Induction{Loop.operand(Arg->Index), Next->operand(1),
                   Next->is(Opcode::Sub)};
}

std::optional<Congruence> cuclad::congruenceOf(const Value *Arg) {
  const Op &Loop = *Arg->Def;
  Op *Sum = Loop.body().yield().operand(Arg->Index)->from(Opcode::Add);
  Op *Product = Sum ? Sum->operand(0)->from(Opcode::Mul) : nullptr;
  if (!Product || !Arg->Ty->isInt() || Arg->Ty->Signed ||
      isDefinedInside(Sum->operand(1), Loop) ||
      !llvm::is_contained(Product->operands(), Arg))
    return std::nullopt;
  Value *Factor = Product->operand(Product->operand(0) == Arg);
  if (!Factor->isConstant() || Factor->Int % 2 == 0)
    return std::nullopt;
  return Congruence{
      llvm::APInt(64, Factor->Int).multiplicativeInverse().getZExtValue(),
      Sum->operand(1)};
}

std::optional<CountedLoop> cuclad::asCountedLoop(const Op &Loop) {
  Op *Test = Loop.Regions[0]->yield().operand(0)->from(Opcode::Lt);
  if (!Test || Test->operand(0)->Def != &Loop ||
      isDefinedInside(Test->operand(1), Loop))
    return std::nullopt;
  Value *Counter = Test->operand(0);
  std::optional<Induction> Moves = inductionOf(Counter);
  if (!Moves || Moves->Descends || !Moves->Step->equals(1) ||
      !Counter->Ty->Signed)
    return std::nullopt;
  return CountedLoop{Counter, Moves->Start, Test->operand(1)};
}

void cuclad::forEachOrdering(
    Value *Test, bool Holds,
    llvm::function_ref<void(Value *, Value *, bool)> Visit) {
  Op *O = Test->producer();
  if (!O)
    return;
  if (O->is(Opcode::Not))
    return forEachOrdering(O->operand(0), !Holds, Visit);
  if (O->is(Holds ? Opcode::And : Opcode::Or)) {
    for (Value *Part : O->operands())
      forEachOrdering(Part, Holds, Visit);
    return;
  }
  if (O->Code < Opcode::Lt || O->Code > Opcode::Ne ||
      !O->operand(0)->Ty->isInt())
    return;
  Value *L = O->operand(0), *R = O->operand(1);
  if (O->is(Opcode::Eq, Opcode::Ne)) {
    if (O->is(Opcode::Eq) == Holds) {
      Visit(L, R, false);
      Visit(R, L, false);
    }
    return;
  }
  if (O->is(Opcode::Gt, Opcode::Ge) == Holds)
    std::swap(L, R);
  Visit(L, R, O->is(Opcode::Lt, Opcode::Gt) == Holds);
}

/// \p V where the loop's Args have the constant values in \p State, or null.
static Value *evaluate(Builder &B, Value *V, ValueMap &State) {
  if (V->isConstant())
    return V;
  if (auto Known = State.find(V); Known != State.end())
    return Known->second;
  Op *O = V->producer();
  if (!O || O->Code > Opcode::Cast)
    return nullptr;
  SmallVector<Value *, 3> Operands;
  for (Value *Operand : O->operands())
    if (!Operands.emplace_back(evaluate(B, Operand, State)))
      return State[V] = nullptr;
  Value *Folded = fold(B, O->Code, Operands, V->Ty);
  return State[V] = Folded;
}

static std::optional<uint64_t> simulate(Context &Ctx, Op &Loop) {
  Builder B(Ctx, Loop);
  ValueMap State, Outside;
  for (auto [Arg, V] : llvm::zip(Loop.Args, Loop.operands()))
    State[Arg] = evaluate(B, V, Outside);
  for (uint64_t Trips = 0; Trips <= MaxSimulatedTrips; ++Trips) {
    Value *Holds = evaluate(B, Loop.Regions[0]->yield().operand(0), State);
    if (!Holds)
      break;
    if (!Holds->Int)
      return Trips;
    ValueMap Next;
    for (auto [Arg, V] : llvm::zip(Loop.Args, Loop.body().yield().operands()))
      Next[Arg] = evaluate(B, V, State);
    State = std::move(Next);
  }
  return std::nullopt;
}

namespace {
struct Range {
  int64_t Low = -Unbounded, High = Unbounded;
  bool isBounded() const { return Low > -Unbounded && High < Unbounded; }
};
} // namespace

static Range rangeOf(Value *V, unsigned Depth = 0);

/// The values that a counter has inside its loop, and the size of its step.
static std::pair<Range, int64_t> sweepOf(Value *Arg, unsigned Depth) {
  std::optional<Induction> Moves = inductionOf(Arg);
  if (!Moves || !Moves->Step->isConstant() || Moves->Step->Int <= 0 ||
      Moves->Step->Int >= Unbounded || Arg->Ty->Size < 4)
    return {};
  Range Start = rangeOf(Moves->Start, Depth + 1), Found;
  (Moves->Descends ? Found.High : Found.Low) =
      Moves->Descends ? Start.High : Start.Low;
  forEachOrdering(
      Arg->Def->Regions[0]->yield().operand(0), true,
      [&](Value *Low, Value *High, bool Strict) {
        if (!Moves->Descends && stripIndexCasts(Low) == Arg &&
            !isDefinedInside(High, *Arg->Def))
          if (Range Limit = rangeOf(High, Depth + 1); Limit.High < Unbounded)
            Found.High = std::min(Found.High, Limit.High - Strict);
        // An unsigned counter may wrap past its limit.
        if (Moves->Descends && High == Arg && Arg->Ty->Signed &&
            !isDefinedInside(Low, *Arg->Def))
          if (Range Limit = rangeOf(Low, Depth + 1); Limit.Low > -Unbounded)
            Found.Low = std::max(Found.Low, Limit.Low + Strict);
      });
  return {Found, Moves->Step->Int};
}

/// Whether \p O gives the lesser of its last two operands.
static bool isMinimum(const Op &O) {
  if (callsMath(O, "min"))
    return O.operand(0)->Ty == O.result()->Ty &&
           O.operand(1)->Ty == O.result()->Ty;
  bool Is = false;
  if (Op *Test = O.is(Opcode::Select) ? O.operand(0)->producer() : nullptr;
      Test && Test->is(Opcode::Lt, Opcode::Le, Opcode::Gt, Opcode::Ge))
    forEachOrdering(Test->result(), true, [&](Value *Low, Value *High, bool) {
      Is = Low == O.operand(1) && High == O.operand(2);
    });
  return Is;
}

static Range computeRange(Value *V, unsigned Depth) {
  if (V->isConstant())
    return {V->Int, V->Int};
  if (V->TheKind == Value::Arg)
    return sweepOf(V, Depth).first;
  Op *O = V->producer();
  if (O && O->is(Opcode::Builtin) && O->Coordinate < BlockIdx)
    return {0, 1023};
  if (O && isMinimum(*O)) {
    Range L = rangeOf(O->operands().end()[-2], Depth + 1),
          R = rangeOf(O->operands().back(), Depth + 1);
    return {std::min(L.Low, R.Low), std::min(L.High, R.High)};
  }
  if (!O || O->operands().empty() || !O->operand(0)->Ty->isInt())
    return {};
  Range L = rangeOf(O->operand(0), Depth + 1);
  if (O->is(Opcode::Cast))
    return V->Ty->Size >= 4 ? L : Range();
  if (O->operands().size() != 2)
    return {};
  Range R = rangeOf(O->operand(1), Depth + 1);
  if (O->is(Opcode::And) && R.isBounded() && R.Low >= 0)
    return {0, R.High};
  if (O->is(Opcode::Rem) && R.isBounded() && R.Low > 0)
    return {L.Low >= 0 || !V->Ty->Signed ? 0 : 1 - R.High, R.High - 1};
  if (!L.isBounded() || !R.isBounded())
    return {};
  if (O->is(Opcode::Add))
    return {L.Low + R.Low, L.High + R.High};
  if (O->is(Opcode::Sub))
    return {L.Low - R.High, L.High - R.Low};
  return {};
}

static Range rangeOf(Value *V, unsigned Depth) {
  Range Found = Depth < 8 && V->Ty->isInt() ? computeRange(V, Depth) : Range();
  // What is negative in theory has wrapped in an unsigned type.
  bool Wraps = !V->Ty->Signed && Found.Low < 0;
  if (Wraps || Found.Low >= Unbounded || Found.High <= -Unbounded)
    return {};
  return {std::max(Found.Low, -Unbounded), std::min(Found.High, Unbounded)};
}

std::optional<uint64_t> cuclad::tripCountOf(Context &Ctx, Op &Loop) {
  if (std::optional<uint64_t> Trips = simulate(Ctx, Loop))
    return Trips;
  // `for (c = lane; c < 512; c += 32)` takes as long wherever it starts.
  Op *Test = Loop.Regions[0]->yield().operand(0)->from(Opcode::Lt);
  if (!Test || Test->operand(0)->Def != &Loop || Test->operand(0)->Ty->Size < 4)
    return std::nullopt;
  std::optional<Induction> Moves = inductionOf(Test->operand(0));
  if (!Moves || Moves->Descends || !Moves->Step->isConstant() ||
      Moves->Step->Int <= 0 || Moves->Step->Int >= Unbounded)
    return std::nullopt;
  Range Start = rangeOf(Moves->Start);
  Value *Limit = Test->operand(1);
  // And so does `for (k = first; k < first + 8; ++k)`.
  if (Op *Sum = Limit->from(Opcode::Add);
      Sum && Sum->operand(0) == Moves->Start && Limit->Ty->Signed) {
    Start = {0, 0};
    Limit = Sum->operand(1);
  }
  if (!Limit->isConstant())
    return std::nullopt;
  int64_t End = Limit->Int, Step = Moves->Step->Int;
  if (!Start.isBounded() || Start.High >= End || End >= Unbounded ||
      (End - Start.Low - 1) / Step != (End - Start.High - 1) / Step)
    return std::nullopt;
  return (End - Start.Low - 1) / Step + 1;
}

std::optional<int64_t> cuclad::limitOf(Value *V) {
  Range Found = rangeOf(V);
  return Found.isBounded() && Found.Low >= 0 ? std::optional(Found.High + 1)
                                             : std::nullopt;
}

std::optional<uint64_t> cuclad::maxTripCountOf(Context &Ctx, Op &Loop) {
  std::optional<uint64_t> Best = tripCountOf(Ctx, Loop);
  for (Value *Arg : Loop.Args) {
    auto [Swept, Step] = sweepOf(Arg, 0);
    if (!Arg->Ty->isInt() || !Swept.isBounded())
      continue;
    uint64_t Trips = std::max<int64_t>(Swept.High - Swept.Low, 0) / Step + 1;
    Best = std::min(Best.value_or(Trips), Trips);
  }
  return Best;
}
