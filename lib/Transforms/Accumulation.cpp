//===- Accumulation.cpp - How each adjoint gets to memory -----------------===//

#include "Transforms/Passes.h"

#include "llvm/ADT/MapVector.h"

using namespace cuclad;

/// Each sum for the whole grid holds a register from start to end.
static constexpr size_t MaxGridSums = 32;

/// Moves the computation of \p V before \p To, if it needs only parameters.
static bool hoist(Value *V, Op &To) {
  if (!V->Def)
    return true;
  Op *O = V->producer();
  if (!O || !isSpeculatable(*O) ||
      !llvm::all_of(O->operands(),
                    [&](Value *Each) { return hoist(Each, To); }))
    return false;
  if (O->Parent != To.Parent || O->First > To.First) {
    O->moveBefore(To);
    O->First = 0;
  }
  return true;
}

///   *p += a; ...; *p += b    =>    sum = a + b; ...; block_add(p, sum)
static void sumOverGrid(Function &F) {
  SmallVector<Op *> Additions = collect(*F.Body, [](Op &O) {
    return O.is(Opcode::Accumulate) && Sharing(O.Imm) == Sharing::Grid;
  });
  if (Additions.empty())
    return;
  Builder Start(*F.Ctx, F.Body->Ops.front()), End(*F.Ctx, F.Body->yield());
  Op &Marker = Start.create(Opcode::Comment);
  F.number();
  for (Op *O : Additions)
    if (!hoist(O->operand(0), Marker))
      O->Imm = int(Sharing::Warp);
  Marker.erase();
  // Equal addresses become one value.
  simplify(F);

  llvm::MapVector<Value *, Value *> Sums;
  for (Op *O : collect(*F.Body, Opcode::Accumulate)) {
    Value *Address = O->operand(0);
    if (Sharing(O->Imm) != Sharing::Grid)
      continue;
    if (!Sums.contains(Address) && Sums.size() == MaxGridSums) {
      O->Imm = int(Sharing::Warp);
      continue;
    }
    Value *&Sum = Sums[Address];
    if (!Sum) {
      Builder B = Start.atStart(*F.Body);
      Sum = B.var(O->operand(1)->Ty, "_sum" + baseOf(Address)->Name);
      B.store(Sum, F.Ctx->constant(O->operand(1)->Ty, 0));
    }
    O->setOperand(0, Sum);
  }
  for (auto [Address, Sum] : Sums)
    End.verbatim("clad::block_add($0, $1)", {Address, End.load(Sum)});
}

static bool mayTouch(Op &O, Value *Address, bool Disjoint) {
  if (O.Effects == Effect::Pure ||
      O.is(Opcode::Comment, Opcode::Push, Opcode::Pop))
    return false;
  if (!O.is(Opcode::Load, Opcode::Store, Opcode::Update, Opcode::Accumulate,
            Opcode::Take))
    return true;
  Value *Own = baseOf(Address), *Other = baseOf(O.operand(0));
  auto IsKnown = [](Value *Base) {
    return Base->from(Opcode::Var) || Base->TheKind == Value::Param;
  };
  return Own == Other || !IsKnown(Own) || !IsKnown(Other) ||
         (!Own->Def && !Other->Def && !Disjoint);
}

/// Zeroes a seed as late as may be, so that the loads before it need not wait.
/// If the next access adds to it, that becomes the store.
static void zeroLate(Builder B, Value *Address, bool Disjoint) {
  constexpr unsigned MaxDistance = 512;
  for (unsigned Passed = 0;
       Passed < MaxDistance && !B.Before->is(Opcode::Yield); ++Passed) {
    Op &Next = *B.Before;
    if (Next.is(Opcode::Accumulate) && Next.operand(0) == Address &&
        Sharing(Next.Imm) == Sharing::Nobody) {
      B.store(Address, Next.operand(1));
      return Next.erase();
    }
    // On the host a late store gains nothing, and is harder to read.
    if (anyOp(Next, [&](Op &O) { return mayTouch(O, Address, Disjoint); }) ||
        (!Disjoint && !Next.Regions.empty()))
      break;
    B = B.after(Next);
  }
  B.store(Address, B.Ctx->constant(Address->Ty->Element, 0));
}

void cuclad::lowerAccumulation(
    Function &F, bool Disjoint,
    llvm::function_ref<void(const Op &, Sharing)> Report) {
  sumOverGrid(F);
  for (Op *O : collect(*F.Body, Opcode::Accumulate))
    Report(*O, Sharing(O->Imm));

  for (Op *Take : collect(*F.Body, Opcode::Take)) {
    Builder B(*F.Ctx, *Take);
    Value *Address = Take->operand(0), *Seed = nullptr;
    if (Sharing(Take->Imm) == Sharing::Nobody) {
      Seed = B.load(Address);
      zeroLate(B.after(*Take), Address, Disjoint);
    } else {
      bool IsKnown = Sharing(Take->Imm) != Sharing::Unknown;
      Seed = B.verbatim(IsKnown ? "clad::atomic_take($0)"
                                : "clad::generic_take($0)",
                        Address, Take->result()->Ty)
                 .result();
    }
    Take->result()->replaceWith(Seed);
    Take->erase();
  }

  static constexpr std::pair<Sharing, const char *> Helpers[] = {
      {Sharing::Warp, "clad::warp_add($0, $1)"},
      {Sharing::Anyone, "clad::atomic_add($0, $1)"},
      {Sharing::Unknown, "clad::generic_add($0, $1)"}};
  for (Op *O : collect(*F.Body, Opcode::Accumulate)) {
    O->Code = Opcode::Update;
    for (auto [How, Pattern] : Helpers)
      if (Sharing(O->Imm) == How) {
        O->Code = Opcode::Verbatim;
        O->Text = Pattern;
      }
    if (Value *Address = O->operand(0); O->is(Opcode::Update) && Address->Ty->Element->isNarrow()) {
      Builder B(*F.Ctx, *O);
      B.store(Address, B.binary(Opcode::Add, B.cast(B.load(Address), F.Ctx->Float), O->operand(1)));
      O->erase();
    }
  }
}
