//===- IR.cpp - Values, operations and regions ----------------------------===//

#include "IR/IR.h"

using namespace cuclad;

Op *Value::from(Opcode Code) const {
  return TheKind == Result && Def->is(Code) ? Def : nullptr;
}

Region *Value::region() const {
  if (!Def)
    return nullptr;
  return TheKind == Arg ? &Def->body() : Def->Parent;
}

void Value::replaceWith(Value *New) {
  assert(New != this && !isLiteral());
  if (New->Name.empty() && !New->isLiteral())
    New->Name = Name;
  while (!Users.empty()) {
    Op *User = Users.back();
    User->setOperand(
        llvm::find(User->operands(), this) - User->operands().begin(), New);
  }
}

bool Op::isAddressStep() const {
  return is(Opcode::Offset, Opcode::Member, Opcode::Decay) ||
         (is(Opcode::Cast) && result()->Ty->isPointer() &&
          operand(0)->Ty->isPointer());
}

Op *Op::parentOp() const { return Parent->Owner; }

bool Op::isInside(const Op &Outer) const {
  for (const Op *O = parentOp(); O; O = O->parentOp())
    if (O == &Outer)
      return true;
  return false;
}

bool Op::hasUsedResult() const {
  return llvm::any_of(Results, [](Value *V) { return !V->Users.empty(); });
}

static void addUse(Value *V, Op *User) {
  if (!V->isLiteral())
    V->Users.push_back(User);
}

static void dropUse(Value *V, Op *User) {
  if (!V->isLiteral())
    V->Users.erase(std::prev(llvm::find(llvm::reverse(V->Users), User).base()));
}

void Op::addOperand(Value *V) {
  Operands.push_back(V);
  addUse(V, this);
}

void Op::setOperand(unsigned I, Value *V) {
  dropUse(Operands[I], this);
  Operands[I] = V;
  addUse(V, this);
}

void Op::removeOperand(unsigned I) {
  dropUse(Operands[I], this);
  Operands.erase(Operands.begin() + I);
}

static void removeValue(llvm::SmallVectorImpl<Value *> &Values, unsigned I) {
  Values.erase(Values.begin() + I);
  for (; I < Values.size(); ++I)
    Values[I]->Index = I;
}

static SmallVector<Op *> reentriesOf(Op &Recursion) {
  return collect(Recursion.body(), [&](Op &O) {
    return O.is(Opcode::Recurse) && O.Reenters == &Recursion;
  });
}

void Op::removeResult(unsigned I) {
  removeValue(Results, I);
  if (is(Opcode::If))
    Regions[0]->yield().removeOperand(I);
  body().yield().removeOperand(I);
  if (is(Opcode::Loop)) {
    removeValue(Args, I);
    removeOperand(I);
  }
  if (is(Opcode::Recursion))
    for (Op *Again : reentriesOf(*this))
      removeValue(Again->Results, I);
}

void Op::removeArg(unsigned I) {
  removeValue(Args, I);
  removeOperand(I);
  for (Op *Again : reentriesOf(*this))
    Again->removeOperand(I);
}

void Op::moveBefore(Op &Other) {
  if (Parent)
    Parent->Ops.remove(*this);
  Parent = Other.Parent;
  Parent->Ops.insert(Other.getIterator(), *this);
}

void Op::erase() {
  for (Region *R : Regions)
    while (!R->Ops.empty())
      R->Ops.back().erase();
  while (!Operands.empty())
    removeOperand(Operands.size() - 1);
  Parent->Ops.remove(*this);
  Parent = nullptr;
}

bool Region::encloses(const Region *Other) const {
  while (Other && Other != this)
    Other = Other->parent();
  return Other;
}

Value *Function::addParam(const Parameter &P) {
  Value *V = Ctx->newValue(Value::Param, P.Ty);
  V->Name = P.Name;
  V->Index = Params.size();
  Params.push_back(V);
  Passings.push_back(P.How);
  return V;
}

static void numberRegion(Region &R, unsigned &Next) {
  for (Op &O : R.Ops) {
    O.First = ++Next;
    for (Region *Inner : O.Regions)
      numberRegion(*Inner, Next);
    O.Last = O.Regions.empty() ? Next : ++Next;
  }
}

void Function::number() {
  unsigned Next = 0;
  numberRegion(*Body, Next);
}
