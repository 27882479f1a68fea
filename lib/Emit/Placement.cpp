//===- Placement.cpp - Which operations become statements -----------------===//

#include "Emit/Placement.h"

using namespace cuclad;

/// Limits on the operators in one expression, and in one that is repeated.
static constexpr unsigned MaxSize = 14, MaxRepeatedSize = 3;

bool cuclad::isCounterStep(const Op &O) {
  if (O.Results.size() != 1 || O.result()->Ty->isReal() ||
      O.result()->Users.size() != 1)
    return false;
  // `i += n` may compute in the type of n.
  const Op *Sum = O.is(Opcode::Cast) ? O.operand(0)->producer() : &O;
  if (!Sum || !Sum->is(Opcode::Add, Opcode::Sub, Opcode::Offset))
    return false;
  const Value *Counter = Sum->operand(0);
  if (Sum != &O) {
    if (!Counter->from(Opcode::Cast) || !Counter->Name.empty() ||
        !Sum->result()->Name.empty() || Sum->result()->Users.size() != 1)
      return false;
    Counter = Counter->Def->operand(0);
  }
  Op *Loop = O.parentOp(), *User = O.result()->Users[0];
  return Counter->TheKind == Value::Arg && Counter->Def == Loop &&
         Loop->is(Opcode::Loop) && User == &Loop->body().yield() &&
         User->operand(Counter->Index) == O.result() &&
         !isDefinedInside(Sum->operand(1), *Loop);
}

/// Whether \p O reads best as it is, whatever name it was given.
static bool isAtom(const Op &O) {
  return O.is(Opcode::Global, Opcode::FunctionRef) ||
         (O.is(Opcode::Builtin) && O.result()->Name.empty());
}

static bool isExpression(const Op &O) {
  return O.Results.size() == 1 && !O.repeats() && !O.is(Opcode::Var) &&
         (O.Effects == Effect::Pure || O.Effects == Effect::Reads);
}

bool Placement::fitsExpression(Region &R) const {
  return llvm::all_of(llvm::drop_end(R.Ops), [&](Op &O) {
    return isExpression(O) && (O.Regions.empty() || isTernary(O)) &&
           (isAtom(O) ||
            (O.result()->Name.empty() && O.result()->Users.size() == 1));
  });
}

void Placement::measure(Region &R) {
  for (Op &O : R.Ops) {
    if (O.Effects >= Effect::Writes &&
        !O.is(Opcode::Comment, Opcode::Push, Opcode::Pop))
      Writes.push_back(O.First);
    unsigned Size =
        !isAtom(O) && !O.is(Opcode::Cast, Opcode::Decay, Opcode::Yield);
    for (Region *Inner : O.Regions) {
      measure(*Inner);
      Size += Sizes[&Inner->yield()];
    }
    for (Value *V : O.operands())
      if (V->producer() && V->Name.empty() && isExpression(*V->Def))
        if (unsigned Part = Sizes[V->Def];
            Part <= (V->Users.size() == 1 ? MaxSize : MaxRepeatedSize))
          Size += Part;
    Sizes[&O] = Size;
    if (O.is(Opcode::If) && isExpression(O) && Size <= MaxSize &&
        fitsExpression(*O.Regions[0]) && fitsExpression(*O.Regions[1]))
      Ternaries.insert(&O);
  }
}

SmallVector<Op *, 2> Placement::sitesOf(const Value *V) const {
  SmallVector<Op *, 2> Found;
  for (Op *User : V->Users)
    if (auto Known = Sites.find(User); Known != Sites.end())
      llvm::append_range(Found, Known->second);
    else
      Found.push_back(User);
  return Found;
}

bool Placement::mayInline(Op &O, ArrayRef<Op *> At) const {
  if (!isExpression(O) || (O.is(Opcode::If) && !isTernary(O)))
    return false;
  if (isAtom(O) || isCounterStep(O) ||
      (O.parentOp() && isTernary(*O.parentOp())))
    return true;
  if (!O.result()->Name.empty() || At.empty())
    return false;
  bool IsCaptured =
      llvm::any_of(At, [](Op *Site) { return Site->CapturesOperands; });
  if (O.isAddressStep())
    return !IsCaptured || O.is(Opcode::Cast);
  if (Sizes.lookup(&O) > MaxSize)
    return false;

  if (anyOp(O, [](Op &Part) { return Part.Effects == Effect::Reads; })) {
    auto Write = llvm::upper_bound(Writes, O.Last);
    return At.size() == 1 && At[0]->Parent == O.Parent && !IsCaptured &&
           (Write == Writes.end() || *Write >= At[0]->First);
  }
  if (isSpeculatable(O) && !O.result()->Ty->isReal() && !O.is(Opcode::Math) &&
      Sizes.lookup(&O) <= MaxRepeatedSize &&
      llvm::none_of(O.operands(), [](Value *V) { return V->Ty->isReal(); }))
    return true;
  if (At.size() > 1)
    return false;
  for (Region *R = At[0]->Parent; R != O.Parent; R = R->parent())
    if (R->Owner->repeats() && !O.result()->Ty->isInt())
      return false;
  return true;
}

void Placement::place(Region &R) {
  for (Op &O : llvm::reverse(R.Ops)) {
    SmallVector<Op *, 2> At;
    if (O.Results.size() == 1)
      At = sitesOf(O.result());
    if (mayInline(O, At)) {
      Inline.insert(&O);
      Sites[&O] = At;
    } else {
      At = {&O};
    }
    for (Region *Inner : llvm::reverse(O.Regions)) {
      if (isTernary(O))
        Sites[&Inner->yield()] = At;
      place(*Inner);
    }
  }
}

Placement::Placement(Function &F) {
  F.number();
  measure(*F.Body);
  place(*F.Body);
}

bool Placement::hasStatements(Region &R) const {
  return llvm::any_of(llvm::drop_end(R.Ops),
                      [&](Op &O) { return !isInline(O); });
}

bool Placement::isLive(const Value *V, unsigned Position, Region *R) const {
  auto [Entry, IsNew] = Uses.try_emplace(V);
  SmallVector<unsigned, 2> &Positions = Entry->second;
  if (IsNew) {
    for (Op *Site : sitesOf(V))
      Positions.push_back(Site->First);
    llvm::sort(Positions);
  }
  auto IsUsedIn = [&](unsigned After, unsigned UpTo) {
    const unsigned *Next = llvm::upper_bound(Positions, After);
    return Next != Positions.end() && *Next <= UpTo;
  };
  for (; !IsUsedIn(Position, R->yield().First); R = R->parent()) {
    Op *Owner = R->Owner;
    if (!Owner)
      return false;
    if (Owner->repeats() && !isDefinedInside(V, *Owner) &&
        IsUsedIn(Owner->First, Owner->Last))
      return true;
    Position = Owner->Last;
  }
  return true;
}
