//===- Reductions.cpp - Adjoints that many threads add to -----------------===//

#include "Analysis/Induction.h"
#include "Analysis/Uniformity.h"
#include "Transforms/Accumulation.h"
#include "Transforms/Passes.h"

#include "llvm/ADT/MapVector.h"

using namespace cuclad;

/// Each sum for the whole grid holds a register from start to end.
static constexpr size_t MaxGridSums = 32;
static constexpr size_t MaxSumsAtOnce = 8;

static SmallVector<Op *> sumsOf(Function &F, Sharing How) {
  return collect(*F.Body, [&](Op &O) { return accumulates(O, How); });
}

/// Moves the computation of \p V before \p To, if it needs only parameters.
static bool hoist(Value *V, Op &To) {
  if (!V->Def)
    return true;
  Op *O = V->producer();
  if (!O || !isSpeculatable(*O) ||
      !llvm::all_of(O->operands(),
                    [&](Value *Each) { return hoist(Each, To); }))
    return false;
  if (O->First > To.First) {
    O->moveBefore(To);
    O->First = 0;
  }
  return true;
}

///   *p += a; ...; *p += b    =>    sum = a + b; ...; block_add(p, sum)
void cuclad::sumOverGrid(Accumulator &A) {
  Function &F = A.F;
  if (sumsOf(F, Sharing::Grid).empty())
    return;
  Builder End(*F.Ctx, F.Body->yield());
  Op &Marker = End.atStart(*F.Body).create(Opcode::Comment);
  F.number();
  for (Op *O : sumsOf(F, Sharing::Grid))
    if (!hoist(O->operand(0), Marker))
      O->Imm = int(Sharing::Warp);
  Marker.erase();
  // Equal addresses become one value.
  simplify(F);

  llvm::MapVector<Value *, Value *> Sums;
  for (Op *O : sumsOf(F, Sharing::Grid)) {
    Value *Address = O->operand(0);
    if (!Sums.contains(Address) && Sums.size() == MaxGridSums) {
      O->Imm = int(Sharing::Warp);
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
    O->Imm = int(Sharing::Nobody);
  }
  for (auto [Address, Sum] : Sums)
    End.verbatim("clad::block_add($0, $1)", {Address, End.load(Sum)});
}

/// A block adds to a copy of the table's start in shared memory, and flushes
/// that once.
void cuclad::sumInTables(Accumulator &A) {
  Context &Ctx = *A.F.Ctx;
  llvm::MapVector<Value *, SmallVector<Op *>> Tables;
  auto HasSize = [](Op &O) {
    return (accumulates(O, Sharing::Table) ||
            accumulates(O, Sharing::Anyone)) &&
           O.operands().size() > 2;
  };
  for (Op *O : collect(*A.F.Body, HasSize)) {
    Value *Base = baseOf(O->operand(0));
    // The launcher gives floats for a table of 16-bit reals.
    if (const Type *Ty = Base->Ty->Element;
        !Base->Def && Ty->isReal() &&
        O->operand(0)->Ty ==
            Ctx.pointerTo(Ctx.widened(Ty), false, Base->Ty->PointsToVolatile))
      Tables[Base].push_back(O);
  }
  Builder End(Ctx, A.F.Body->yield());
  Op *Zeroed = nullptr;
  for (auto &[Param, Sums] : Tables) {
    int64_t Count = 0;
    for (Op *O : Sums)
      Count = std::max(Count, O->operand(2)->Int);
    Builder Start = End.atStart(*A.F.Body);
    const Type *Ty = Sums[0]->operand(1)->Ty;
    Value *Copy = A.newShared(Start, Ty, Count, "_table" + Param->Name);
    if (!Copy)
      continue;
    Value *Base = Start.cast(Param, Sums[0]->operand(0)->Ty);
    Start.verbatim("clad::zero_shared($0, $1)",
                   {Copy, Ctx.constant(Ctx.Size, Count * Ty->Size)});
    if (!Zeroed) {
      Zeroed = &Start.create(Opcode::Barrier, {}, nullptr, "__syncthreads");
      End.create(Opcode::Barrier, {}, nullptr, "__syncthreads");
    }
    std::string Size = "<" + std::to_string(Count) + ">";
    End.verbatim("clad::table_flush" + Size + "($0, $1)", {Base, Copy});
    for (Op *O : Sums) {
      A.Report(*O, false,
               "added to the block's copy of a table that all blocks share");
      Builder B(Ctx, *O);
      B.verbatim("clad::table_add" + Size + "($0, $1, $2, $3)",
                 {Base, Copy,
                  B.make(Opcode::Sub, {O->operand(0), Base}, Ctx.Long),
                  O->operand(1)},
                 nullptr, Effect::Writes);
      O->erase();
    }
  }
}

/// The outermost operation from which a warp that is whole there stays
/// whole and in step until \p O, or null.
static Op *findCommonStart(Op &O, const Uniformity &Uniform,
                           const Accumulator &A) {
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
  // Sums are held back until it ends.
  bool IsAwaited = anyOp(*Start, [&](Op &Any) {
    bool IsOurs = Any.is(Opcode::Accumulate) ||
                  (Any.is(Opcode::Verbatim) && Any.Effects == Effect::Writes);
    return !IsOurs && A.mayTouch(Any, O.operand(0));
  });
  return IsAwaited ? nullptr : Start;
}

/// If \p Address is `p + j` or `p + (k + j)`, p or `p + k`. Else null.
static Value *withoutOffset(Builder B, Value *Address, Value *J) {
  Op *Step = Address->from(Opcode::Offset);
  auto IsJ = [&](Value *V) {
    return V == J ||
           (V->Ty->Size == 8 && J->Ty->Size == 8 && stripIndexCasts(V) == J);
  };
  if (!Step || IsJ(Step->operand(1)))
    return Step ? Step->operand(0) : nullptr;
  Op *Sum = Step->operand(1)->from(Opcode::Add);
  if (!Sum || !J->Ty->Signed || llvm::none_of(Sum->operands(), IsJ))
    return nullptr;
  return B.offset(Step->operand(0), Sum->operand(IsJ(Sum->operand(0))));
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
    Op *Start = findCommonStart(*Rest[0], Uniform, A);
    size_t Count = 1;
    auto Joins = [&](Op *Next) {
      return Next->Parent == Rest[0]->Parent &&
             Next->operand(0)->Ty == Rest[0]->operand(0)->Ty &&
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
      Value *Sums = Before.var(
          Ctx.namedType(Type::Record,
                        "clad::WarpSums<" + Element->spell() + ">", 1),
          "_sums");
      Op &Add = B.verbatim("#0add($1", {Sums, Addresses[0]});
      for (auto [O, Address] : llvm::zip(Group, llvm::drop_begin(Addresses)))
        for (Value *V : {Address, O->operand(1)}) {
          Add.Text += ", $" + std::to_string(Add.operands().size());
          Add.addOperand(V);
        }
      Add.Text += ")";
      (Start->Regions.empty() ? B : B.after(*Start))
          .verbatim("#0flush()", Sums);
    } else {
      B.verbatim("clad::warp_add($0, $1)", Group[0]->operands());
    }
    for (Op *O : Group)
      O->erase();
  }
}
