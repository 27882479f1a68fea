//===- Unroll.cpp - Short loops, written out ------------------------------===//
//
// An array that only constants index becomes one value for each element. Its
// adjoint then stays in registers too, and its sums are seen to be sums.
//
//===----------------------------------------------------------------------===//

#include "Analysis/Induction.h"
#include "Analysis/Sources.h"
#include "IR/Runtime.h"
#include "Optimize/Passes.h"

#include "llvm/ADT/DenseSet.h"

using namespace cuclad;

static constexpr uint64_t MaxScalars = 128, MaxTrips = 128;
/// For a loop that may end early, whose copies nest.
static constexpr uint64_t MaxTestedTrips = 16;
/// How many operations a function may gain.
static constexpr uint64_t MaxGrowth = 12000;

using LoopSet = llvm::SetVector<Op *>;

/// Writes up to \p Trips trips at \p B, and returns the variables after them.
static SmallVector<Value *> writeTrips(Op &Loop, SmallVector<Value *> State,
                                       uint64_t Trips, bool IsExact,
                                       Builder B) {
  for (; Trips; --Trips) {
    Cloner Copier;
    for (auto [Arg, V] : llvm::zip(Loop.Args, State))
      Copier.Values[Arg] = V;
    if (IsExact) {
      State = Copier.cloneInto(Loop.body(), B);
      continue;
    }
    Op &If = B.createIf(Copier.cloneInto(*Loop.Regions[0], B)[0]);
    Builder Inside = B.atEnd(*If.Regions[0]);
    SmallVector<Value *> Last = writeTrips(
        Loop, Copier.cloneInto(Loop.body(), Inside), Trips - 1, false, Inside);
    for (auto [V, Later] : llvm::zip(State, Last))
      (V = B.merge(If, Later, V))->Name = Later->Name;
    break;
  }
  return State;
}

void cuclad::unroll(Context &Ctx, Op &Loop) {
  std::optional<uint64_t> Exact = tripCountOf(Ctx, Loop);
  SmallVector<Value *> State =
      writeTrips(Loop, llvm::to_vector(Loop.operands()),
                 Exact ? *Exact : *maxTripCountOf(Ctx, Loop), Exact.has_value(),
                 Builder(Ctx, Loop));
  for (auto [Result, V] : llvm::zip(Loop.Results, State))
    Result->replaceWith(V);
  Loop.erase();
}

namespace {

class ArrayUnroller {
public:
  explicit ArrayUnroller(Function &F) : F(F), Ctx(*F.Ctx) {}
  /// The loops to unroll, if the function may grow to \p Limit operations.
  /// \p Wanted has the arrays that earlier rounds began with, and gains more.
  LoopSet choose(uint64_t Limit, llvm::DenseSet<Op *> &Wanted);
  uint64_t sizeOf(Region &R, const LoopSet &Unrolled);

private:
  uint64_t copiesOf(Op &Loop);
  bool fixIndex(Value *V, LoopSet &Loops, llvm::DenseSet<Value *> &Seen);
  bool fixAddresses(Value *Address, LoopSet &Loops,
                    llvm::DenseSet<Value *> &Seen);

  Function &F;
  Context &Ctx;
  DenseMap<Op *, uint64_t> Copies;
};

} // namespace

/// Zero if \p Loop is to stay.
uint64_t ArrayUnroller::copiesOf(Op &Loop) {
  auto [Known, IsNew] = Copies.try_emplace(&Loop, 0);
  if (!IsNew || Loop.Unrolling == 1 ||
      anyOp(Loop, [](Op &O) { return O.is(Opcode::Recurse); }))
    return Known->second;
  uint64_t Trips = maxTripCountOf(Ctx, Loop).value_or(UINT64_MAX);
  if (Trips <= (tripCountOf(Ctx, Loop) ? MaxTrips : MaxTestedTrips))
    Known->second = std::max<uint64_t>(Trips, 1);
  return Known->second;
}

/// Adds the loops that must go for \p V to be a constant, if that would do.
bool ArrayUnroller::fixIndex(Value *V, LoopSet &Loops,
                             llvm::DenseSet<Value *> &Seen) {
  if (V->isConstant() || !Seen.insert(V).second)
    return true;
  auto Fix = [&](Value *Each) { return fixIndex(Each, Loops, Seen); };
  Op *O = V->Def;
  if (!O || !O->is(Opcode::Loop))
    return O && O->Code <= Opcode::Cast && llvm::all_of(O->operands(), Fix);
  Loops.insert(O);
  return copiesOf(*O) && (!V->producer() || tripCountOf(Ctx, *O)) &&
         Fix(O->operand(V->Index)) && Fix(O->body().yield().operand(V->Index));
}

bool ArrayUnroller::fixAddresses(Value *Address, LoopSet &Loops,
                                 llvm::DenseSet<Value *> &Seen) {
  return llvm::all_of(Address->Users, [&](Op *User) {
    if (!User->isAddressStep())
      return User->is(Opcode::Load) ||
             (User->is(Opcode::Store, Opcode::Update) &&
              User->operand(1) != Address);
    return (!User->is(Opcode::Offset) ||
            fixIndex(User->operand(1), Loops, Seen)) &&
           fixAddresses(User->result(), Loops, Seen);
  });
}

uint64_t ArrayUnroller::sizeOf(Region &R, const LoopSet &Unrolled) {
  uint64_t Size = 0;
  for (Op &O : R.Ops) {
    // Steps to an address mostly fold away.
    uint64_t Own = !O.isAddressStep() && !O.is(Opcode::Yield);
    for (Region *Inner : O.Regions)
      Own += sizeOf(*Inner, Unrolled);
    Size += Unrolled.contains(&O) ? Own * copiesOf(O) : Own;
  }
  return std::min<uint64_t>(Size, UINT32_MAX);
}

/// Single short loops are left for the compiler to unroll: an array that only
/// they touch is no burden to the reverse sweep, and they show its strategies
/// more than their copies would.
static bool isUsedInNest(Value *Address, const LoopSet &Own) {
  return llvm::any_of(Address->Users, [&](Op *User) {
    if (User->isAddressStep())
      return isUsedInNest(User->result(), Own);
    unsigned Depth = 0;
    for (Op *O = User->parentOp(); O; O = O->parentOp())
      if (O->repeats() && (++Depth > 1 || !Own.contains(O)))
        return true;
    return false;
  });
}

LoopSet ArrayUnroller::choose(uint64_t Limit, llvm::DenseSet<Op *> &Wanted) {
  LoopSet Chosen;
  for (Op *Var : collect(*F.Body, Opcode::Var)) {
    LoopSet More;
    llvm::DenseSet<Value *> Seen;
    if (Var->result()->Ty->Element->countScalars() > MaxScalars ||
        !fixAddresses(Var->result(), More, Seen) ||
        (!Wanted.contains(Var) && !isUsedInNest(Var->result(), More)))
      continue;
    Wanted.insert(Var);
    More.set_union(Chosen);
    if (More.size() > Chosen.size() && sizeOf(*F.Body, More) <= Limit)
      Chosen = std::move(More);
  }
  return Chosen;
}

/// Among this much arithmetic, any array would hide what can be computed again.
static bool isWide(Function &F) {
  constexpr size_t MinOperations = 500;
  return collect(*F.Body, [](Op &O) {
           return O.is(Opcode::Add, Opcode::Sub, Opcode::Mul) &&
                  O.result()->Ty->isReal() && &momentOf(O) == &O;
         }).size() > MinOperations;
}

void cuclad::unrollArrayLoops(Function &F, Remarker Report) {
  uint64_t Limit = ArrayUnroller(F).sizeOf(*F.Body, {}) + MaxGrowth;
  llvm::DenseSet<Op *> Wanted;
  if (isWide(F))
    for (Op *Var : collect(*F.Body, Opcode::Var))
      Wanted.insert(Var);
  // From the outside in, as an outer counter may bound an inner loop.
  while (true) {
    LoopSet Chosen = ArrayUnroller(F).choose(Limit, Wanted);
    if (Chosen.empty())
      return;
    walk(*F.Body, [&](Op &O) {
      if (!Chosen.contains(&O))
        return;
      Report(O,
             "this loop is unrolled, so that local arrays stay in registers");
      unroll(*F.Ctx, O);
    });
    normalize(F);
  }
}

/// Whether the counter picks a component of a small local array, or a word
/// next to those of the other trips.
static bool picksComponents(Op &Loop) {
  Value *Counter = asCountedLoop(Loop)->Counter;
  return anyOp(Loop.body(), [&](Op &O) {
    if (!O.is(Opcode::Offset) || !O.result()->Ty->Element->isReal())
      return false;
    Value *Index = stripIndexCasts(O.operand(1));
    if (baseOf(O.result())->from(Opcode::Var))
      return Index == Counter;
    return Index->from(Opcode::Add) &&
           llvm::any_of(Index->Def->operands(), [&](Value *V) {
             return stripIndexCasts(V) == Counter;
           });
  });
}

/// Whether \p Loop reads the corners of a cell that a position picks.
static bool visitsCorners(Context &Ctx, Op &Loop) {
  constexpr uint64_t MaxCorners = 8, MaxOperations = 480;
  uint64_t Trips = tripCountOf(Ctx, Loop).value_or(0);
  auto &Body = Loop.body().Ops;
  return Trips && Trips <= MaxCorners && mayUnrollFully(Loop) &&
         Trips * Body.size() <= MaxOperations &&
         llvm::none_of(
             Body,
             [](Op &O) { return O.repeats() || O.Effects > Effect::Reads; }) &&
         llvm::any_of(Body, [](Op &O) {
           return O.is(Opcode::Load) && O.result()->Ty->isReal() &&
                  !baseOf(O.operand(0))->Def && comesFromReal(O.operand(0));
         });
}

void cuclad::unrollComponentLoops(Function &F) {
  constexpr uint64_t MaxComponents = 4, MaxBody = 40;
  for (Op *Loop : collect(*F.Body, Opcode::Loop)) {
    uint64_t Trips = tripCountOf(*F.Ctx, *Loop).value_or(0);
    if (Trips && Trips <= MaxComponents && Loop->body().Ops.size() <= MaxBody &&
        asCountedLoop(*Loop) &&
        !anyOp(Loop->body(),
               [](Op &O) {
                 return !O.Regions.empty() || O.Effects > Effect::Writes;
               }) &&
        picksComponents(*Loop))
      unroll(*F.Ctx, *Loop);
  }
  SmallVector<Op *> Loops = collect(*F.Body, Opcode::Loop);
  for (Op *Loop : llvm::reverse(Loops))
    if (visitsCorners(*F.Ctx, *Loop))
      unroll(*F.Ctx, *Loop);
  normalize(F);
}

void cuclad::markShortLoops(Function &F) {
  constexpr uint64_t MaxShortTrips = 16, MaxOperations = 1024;
  F.number();
  for (Op *Loop : collect(*F.Body, Opcode::Loop)) {
    uint64_t Trips = tripCountOf(*F.Ctx, *Loop).value_or(0);
    if (!Loop->Unrolling && Trips > 1 && Trips <= MaxShortTrips &&
        Trips * (Loop->Last - Loop->First) <= MaxOperations &&
        !anyOp(Loop->body(), [](Op &O) {
          return O.repeats() || O.is(Opcode::Push, Opcode::Pop);
        }))
      Loop->Unrolling = UnrollFully;
  }
}

static bool canUnroll(Context &Ctx, Op &Loop) {
  if (anyOp(Loop, [](Op &O) { return O.is(Opcode::Push, Opcode::Pop); }))
    return false;
  // Trips that are left over need a loop of their own, in which threads cannot
  // meet.
  return tripCountOf(Ctx, Loop) ||
         (Loop.Unrolling != UnrollFully && !anyOp(Loop.body(), [](Op &O) {
            return O.repeats() || O.Effects == Effect::Collective ||
                   O.isBlackBox() || isCudaCall(O) ||
                   O.is(Opcode::Call, Opcode::Alloc, Opcode::Free,
                        Opcode::Barrier, Opcode::WarpBarrier);
          }));
}

void cuclad::dropFutilePragmas(Function &F) {
  for (Op *Loop : collect(*F.Body, Opcode::Loop))
    if (Loop->Unrolling > 1 && !canUnroll(*F.Ctx, *Loop))
      Loop->Unrolling = 0;
}
