//===- Queries.cpp - What the IR's shape alone tells ----------------------===//

#include "IR/IR.h"

using namespace cuclad;

void cuclad::forEachTransfer(Op &O,
                             llvm::function_ref<void(Value *, Value *)> Visit) {
  auto Pair = [&](ArrayRef<Value *> From, ArrayRef<Value *> To) {
    for (auto [A, B] : llvm::zip(From, To))
      Visit(A, B);
  };
  switch (O.Code) {
  case Opcode::Yield:
    // Or an analysis would pass only one branch in each sweep.
    if (Op *Owner = O.parentOp())
      forEachTransfer(*Owner, Visit);
    return;
  case Opcode::If:
    for (Region *R : O.Regions)
      Pair(R->yield().operands(), O.Results);
    return;
  case Opcode::Loop:
    Pair(O.operands(), O.Args);
    Pair(O.body().yield().operands(), O.Args);
    return Pair(O.Args, O.Results);
  case Opcode::Recursion:
    Pair(O.operands(), O.Args);
    return Pair(O.body().yield().operands(), O.Results);
  case Opcode::Recurse:
    Pair(O.operands(), O.Reenters->Args);
    return Pair(O.Reenters->Results, O.Results);
  default:
    return;
  }
}

Value *cuclad::baseOf(Value *Address) {
  while (Address->producer() && Address->Def->isAddressStep())
    Address = Address->Def->operand(0);
  return Address;
}

Value *cuclad::stripPointerCasts(Value *V) {
  while (V->from(Opcode::Cast) && V->Def->isAddressStep())
    V = V->Def->operand(0);
  return V;
}

const Op &cuclad::momentOf(const Op &O) {
  const Op *Moment = &O;
  for (const Op *Outer = O.parentOp(); Outer; Outer = Outer->parentOp())
    if (Outer->repeats())
      Moment = Outer;
  return *Moment;
}

bool cuclad::mayFollow(const Op &Later, const Op &Earlier) {
  for (const Op *Outer = Later.parentOp(); Outer; Outer = Outer->parentOp())
    if (Outer->repeats() && Earlier.isInside(*Outer))
      return true;
  return Later.First >= Earlier.First;
}

bool cuclad::isDefinedInside(const Value *V, const Op &O) {
  return V->Def &&
         ((V->TheKind == Value::Arg && V->Def == &O) || V->Def->isInside(O));
}

bool cuclad::isVisibleIn(const Value *V, const Region *R) {
  if (!V->Def)
    return true;
  if (V->TheKind == Value::Result)
    return V->Def->Parent && V->Def->Parent->encloses(R);
  return llvm::any_of(V->Def->Regions,
                      [&](Region *Own) { return Own->encloses(R); });
}

bool cuclad::isSpeculatable(const Op &O) {
  if (O.Effects != Effect::Pure || !O.Regions.empty() || O.isBlackBox() ||
      O.is(Opcode::Var, Opcode::Yield, Opcode::Call, Opcode::Unsupported))
    return false;
  if (O.is(Opcode::Div, Opcode::Rem) && O.result()->Ty->isInt())
    return O.operand(1)->isConstant() && O.operand(1)->Int > 0;
  return true;
}

std::optional<Opcode> cuclad::oppositeOf(const Op &Test) {
  static constexpr std::pair<Opcode, Opcode> Pairs[] = {
      {Opcode::Lt, Opcode::Ge},
      {Opcode::Gt, Opcode::Le},
      {Opcode::Eq, Opcode::Ne}};
  for (auto [One, Other] : Pairs)
    if (Test.is(One, Other) && !Test.operand(0)->Ty->isReal())
      return Test.is(One) ? Other : One;
  return std::nullopt;
}

SmallVector<bool> cuclad::toBools(const llvm::SmallBitVector &Bits) {
  SmallVector<bool> Bools(Bits.size());
  for (unsigned I : Bits.set_bits())
    Bools[I] = true;
  return Bools;
}

const Type *cuclad::adjointType(Context &Ctx, const Type *Ty) {
  return Ctx.pointerTo(Ty->isPointer() ? Ty->Element : Ty);
}
