//===- Reductions.cpp - Adjoints that many threads add to -----------------===//

#include "Analysis/Induction.h"
#include "Analysis/LinearForm.h"
#include "Analysis/Sources.h"
#include "Analysis/Uniformity.h"
#include "IR/Runtime.h"
#include "Optimize/Accumulation.h"
#include "Optimize/Passes.h"

#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/MapVector.h"

using namespace cuclad;

/// Each sum for the whole grid holds a register from start to end.
static constexpr size_t MaxGridSums = 32;
/// Unless none is made in a loop.
static constexpr size_t MaxBriefGridSums = 64;
static constexpr size_t MaxSumsAtOnce = 16;

static SmallVector<Op *> sumsOf(Function &F, Sharing How) {
  return collect(*F.Body, [&](Op &O) { return accumulates(O, How); });
}

/// Moves the computation of \p V, which needs only parameters, before \p To.
static void hoist(Value *V, Op &To) {
  Op *O = V->Def;
  if (!O || O->First <= To.First)
    return;
  for (Value *Operand : O->operands())
    hoist(Operand, To);
  O->moveBefore(To);
  O->First = 0;
}

static bool needsOnlyParameters(Value *V) {
  llvm::SmallSetVector<Value *, 16> Sources;
  Sources.insert(V);
  for (size_t I = 0; I < Sources.size(); ++I)
    if (Op *O = Sources[I]->Def; O && isSpeculatable(*O))
      Sources.set_union(O->operands());
    else if (O)
      return false;
  return true;
}

/// \p Unrolled are loops that are about to go.
static size_t roomForGridSums(Function &F,
                              const llvm::DenseSet<Op *> &Unrolled = {}) {
  for (Op *Sum : sumsOf(F, Sharing::Grid))
    for (Op *O = Sum; O; O = O->parentOp())
      if (O->repeats() && !Unrolled.contains(O))
        return MaxGridSums;
  return MaxBriefGridSums;
}

/// The outermost loop around \p Sum that changes its address, if all up to
/// there have so few trips that each address could have a register. Else null.
static Op *findShortNest(Context &Ctx, Op &Sum) {
  constexpr uint64_t MaxOperations = 4096;
  Op *Nest = nullptr;
  for (Value *V : sourcesOf(Sum.operand(0)))
    if (V->TheKind == Value::Arg && (!Nest || Nest->isInside(*V->Def)))
      Nest = V->Def;
    else if (V->producer() && !isSpeculatable(*V->Def))
      return nullptr;
  uint64_t Copies = 1;
  for (Op *O = &Sum; Nest && O != Nest;) {
    O = O->parentOp();
    if (!O->repeats())
      continue;
    uint64_t Trips = O->is(Opcode::Loop) && mayUnrollFully(*O)
                         ? tripCountOf(Ctx, *O).value_or(0)
                         : 0;
    Copies *= Trips;
    if (!Trips || Copies > MaxBriefGridSums ||
        Copies * (O->Last - O->First) > MaxOperations)
      return nullptr;
  }
  return Nest;
}

void cuclad::unrollGridSums(Accumulator &A, Remarker Report) {
  A.F.number();
  llvm::DenseSet<Op *> Chosen;
  uint64_t Count = 0;
  for (Op *Sum : sumsOf(A.F, Sharing::Grid)) {
    uint64_t Copies = 1;
    Op *Nest = findShortNest(*A.F.Ctx, *Sum);
    for (Op *O = Sum; Nest && O != Nest;)
      if (O = O->parentOp(); O->repeats()) {
        Chosen.insert(O);
        Copies *= *tripCountOf(*A.F.Ctx, *O);
      }
    Count += Copies;
  }
  if (Chosen.empty() || Count > roomForGridSums(A.F, Chosen))
    return;
  SmallVector<Op *> Loops =
      collect(*A.F.Body, [&](Op &O) { return Chosen.contains(&O); });
  for (Op *Loop : llvm::reverse(Loops)) {
    Report(*Loop, "this loop is unrolled, so that the block sums the adjoints "
                  "of its weights");
    unroll(*A.F.Ctx, *Loop);
  }
  normalize(A.F);
}

/// The words of its buffer that \p Address is sure to be among, if a block can
/// have a copy of those. Else zero.
static uint64_t wordsAround(Value *Address) {
  constexpr int64_t MaxTableBytes = 16 << 10;
  LinearForm Form(Address);
  int64_t Least = Form.Constant, Most = Form.Constant;
  for (auto [V, Factor] : Form.Terms) {
    if (V == baseOf(Address))
      continue;
    std::optional<int64_t> Limit = limitOf(V);
    if (!Limit)
      return 0;
    (Factor < 0 ? Least : Most) += Factor * (*Limit - 1);
  }
  return Least >= 0 && Most < MaxTableBytes
             ? Most / Address->Ty->Element->Size + 1
             : 0;
}

/// Leaves to the warps what cannot wait in a register for the kernel's end.
void cuclad::demoteGridSums(Accumulator &A) {
  auto Demote = [&](Op &Sum) {
    Sum.SharedWith = Sharing::Warp;
    Sum.Capacity = A.Allowed.Tables ? wordsAround(Sum.operand(0)) : 0;
  };
  for (Op *O : sumsOf(A.F, Sharing::Grid))
    if (!needsOnlyParameters(O->operand(0)))
      Demote(*O);
  std::vector<SmallVector<Op *>> Runs =
      findRuns(A, [](Op &O) { return accumulates(O, Sharing::Grid); });
  size_t Count = 0;
  for (ArrayRef<Op *> Run : Runs)
    Count += Run.size();
  if (Count <= roomForGridSums(A.F))
    return;
  for (ArrayRef<Op *> Run : Runs)
    if (Run.size() >= MaxSumsAtOnce / 2)
      for (Op *O : Run)
        Demote(*O);
}

/// Several sums share their barriers, and their atomics coalesce.
static void addOverBlock(Accumulator &A, Builder End,
                         ArrayRef<std::pair<Value *, Value *>> Sums) {
  constexpr size_t MinSums = 3, MaxSums = 32, MaxWarps = 32;
  Value *Cells = nullptr;
  while (!Sums.empty()) {
    const Type *Ty = Sums[0].second->Ty->Element;
    auto Some = Sums.take_front(MaxSums).take_while([&](const auto &Each) {
      return Each.first->Ty == A.F.Ctx->pointerTo(Ty) &&
             Each.second->Ty->Element == Ty;
    });
    bool AreMany = Some.size() >= MinSums && Ty->isReal();
    if (AreMany && (!Cells || Cells->Ty->Element != Ty))
      Cells = A.newShared(End, Ty, MaxWarps * std::min(Sums.size(), MaxSums),
                          "_cells");
    if (!AreMany || !Cells) {
      End.runtime(RuntimeCall::BlockAdd,
                  {Sums[0].first, End.load(Sums[0].second)});
      Sums = Sums.drop_front();
      continue;
    }
    SmallVector<Value *> Operands = {Cells};
    for (auto [Address, Sum] : Some)
      Operands.append({Address, End.load(Sum)});
    End.runtime(RuntimeCall::BlockAddAll, Operands);
    Sums = Sums.drop_front(Some.size());
  }
}

///   *p += a; ...; *p += b    =>    sum = a + b; ...; block_add(p, sum)
void cuclad::sumOverGrid(Accumulator &A) {
  Function &F = A.F;
  if (sumsOf(F, Sharing::Grid).empty())
    return;
  Builder End(*F.Ctx, F.Body->yield());
  Op &Marker = End.atStart(*F.Body).comment();
  F.number();
  for (Op *O : sumsOf(F, Sharing::Grid))
    hoist(O->operand(0), Marker);
  Marker.erase();
  // Equal addresses become one value.
  simplify(F);

  size_t Room = roomForGridSums(F);
  llvm::MapVector<Value *, Value *> Sums;
  for (Op *O : sumsOf(F, Sharing::Grid)) {
    Value *Address = O->operand(0);
    if (!Sums.contains(Address) && Sums.size() == Room) {
      O->SharedWith = Sharing::Warp;
      continue;
    }
    Value *&Sum = Sums[Address];
    if (!Sum) {
      Builder B = End.atStart(*F.Body);
      Sum = B.var(O->operand(1)->Ty, "_sum" + baseOf(Address)->Name);
      B.store(Sum, F.Ctx->constant(O->operand(1)->Ty, 0));
    }
    A.Report(*O, false,
             "a sum over the block and one atomic, as all threads share its "
             "address");
    O->setOperand(0, Sum);
    O->SharedWith = Sharing::Nobody;
  }
  addOverBlock(A, End, Sums.takeVector());
}

Op *cuclad::findCommonStart(Op &O, const Uniformity &Uniform) {
  Op *Start = &O;
  for (Op *Outer = O.parentOp(); Outer && Uniform.keepsTogether(*Outer);
       Outer = Outer->parentOp())
    Start = Outer;
  // Lanes may be on different trips of a loop that they leave one by one.
  auto Differs = [&](Value *V) { return Uniform.of(V) == Uniformity::Thread; };
  for (Op *Outer = Start->parentOp(); Outer; Outer = Outer->parentOp())
    if (Outer->repeats() &&
        !(Outer->IsParallel && llvm::all_of(Outer->Args, Differs)))
      return nullptr;
  return Start;
}

/// The outermost operation until whose end \p Sum may be held back, or null.
static Op *findHoldingPlace(Op &Sum, const Uniformity &Uniform,
                            const Accumulator &A) {
  Op *Start = findCommonStart(Sum, Uniform);
  while (Start && anyOp(*Start, [&](Op &Any) {
           return !onlyAdds(Any) && A.mayTouch(Any, Sum.operand(0));
         })) {
    // Only a barrier shows lanes that start further in to be on the same trip.
    if (Start->repeats() && llvm::none_of(Start->body().Ops, [](Op &O) {
          return O.is(Opcode::Barrier);
        }))
      return nullptr;
    Op *Inner = &Sum;
    while (Inner->parentOp() != Start)
      Inner = Inner->parentOp();
    Start = Inner;
  }
  return Start;
}

/// \p Index less \p J, if that is one of its terms. Else null.
static Value *withoutTerm(Builder B, Value *Index, Value *J) {
  if (Index == J ||
      (Index->Ty->Size == 8 && J->Ty->Size == 8 && stripIndexCasts(Index) == J))
    return B.Ctx->constant(Index->Ty, 0);
  Op *Sum = Index->producer();
  if (!Sum || !Sum->is(Opcode::Add, Opcode::Sub) || !J->Ty->Signed ||
      !(Index->Ty->Signed || Index->Ty->Size == 8) || !Sum->isInside(*J->Def))
    return nullptr;
  if (Value *Left = withoutTerm(B, Sum->operand(0), J))
    return B.binary(Sum->Code, Left, Sum->operand(1));
  Value *Right =
      Sum->is(Opcode::Add) ? withoutTerm(B, Sum->operand(1), J) : nullptr;
  return Right ? B.binary(Opcode::Add, Sum->operand(0), Right) : nullptr;
}

/// If \p Address is `p + j` or `p + (k + j)`, p or `p + k`. Else null.
static Value *withoutOffset(Builder B, Value *Address, Value *J) {
  Op *Step = Address->from(Opcode::Offset);
  Value *Rest = Step ? withoutTerm(B, Step->operand(1), J) : nullptr;
  return Rest ? B.offset(Step->operand(0), Rest) : nullptr;
}

/// An offset that all of \p Group has, then its addresses without that. Each
/// lane can then pick its buffer once, and not on every trip.
static SmallVector<Value *> factorAddresses(Context &Ctx,
                                            ArrayRef<Op *> Group) {
  if (Op *Loop = Group[0]->parentOp();
      Loop && Loop->is(Opcode::Loop) && Group.size() > 1)
    for (Value *J : Loop->Args) {
      SmallVector<Value *> Found = {J};
      for (Op *O : Group)
        Found.push_back(withoutOffset(Builder(Ctx, *O), O->operand(0), J));
      if (!llvm::is_contained(Found, nullptr))
        return Found;
    }
  SmallVector<Value *> Whole = {Ctx.constant(Ctx.Int, 0)};
  for (Op *O : Group)
    Whole.push_back(O->operand(0));
  return Whole;
}

/// Several sums share their shuffles.
void cuclad::sumOverWarps(Accumulator &A) {
  SmallVector<Op *> Sums = sumsOf(A.F, Sharing::Warp);
  if (Sums.empty())
    return;
  Context &Ctx = *A.F.Ctx;
  Uniformity Uniform(A.F);
  SmallVector<std::pair<Op *, ArrayRef<Op *>>> Groups;
  for (ArrayRef<Op *> Rest = Sums; !Rest.empty();) {
    Op *Start = findHoldingPlace(*Rest[0], Uniform, A);
    size_t Count = 1;
    auto Joins = [&](Op *Next) {
      return Next->Parent == Rest[0]->Parent &&
             Next->operand(0)->Ty == Rest[0]->operand(0)->Ty &&
             findHoldingPlace(*Next, Uniform, A) ==
                 (Start == Rest[0] ? Next : Start) &&
             llvm::all_of(Rest.take_front(Count),
                          [&](Op *O) { return A.canSink(*O, *Next); });
    };
    while (Start && Count < std::min(Rest.size(), MaxSumsAtOnce) &&
           Joins(Rest[Count]))
      ++Count;
    Groups.emplace_back(Start, Rest.take_front(Count));
    Rest = Rest.drop_front(Count);
  }

  for (auto [Start, Group] : Groups) {
    for (Op *O : Group)
      A.Report(*O, false,
               "a sum over the warp and one atomic, as a warp's threads share "
               "its address");
    Builder B(Ctx, *Group.back());
    if (Start) {
      const Type *Element = Group[0]->operand(0)->Ty->Element;
      SmallVector<Value *> Addresses = factorAddresses(Ctx, Group);
      Builder Before = Start->Regions.empty() ? B : B.before(*Start);
      Value *Sums = Before.var(RuntimeCall::NewWarpSums, "_sums");
      Sums->Def->ElementType = Element;
      Op &Add = B.runtime(RuntimeCall::AddToWarpSums, {Sums, Addresses[0]});
      for (auto [O, Address] : llvm::zip(Group, llvm::drop_begin(Addresses)))
        for (Value *V : {Address, O->operand(1)})
          Add.addOperand(V);
      (Start->Regions.empty() ? B : B.after(*Start))
          .runtime(RuntimeCall::FlushWarpSums, Sums);
    } else {
      B.runtime(RuntimeCall::WarpAdd, Group[0]->operands());
    }
    for (Op *O : Group)
      O->erase();
  }
}
