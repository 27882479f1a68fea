//===- IR.cpp - The structured IR -----------------------------------------===//

#include "IR/IR.h"

#include "IR/Request.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/xxhash.h"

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
    return O.is(Opcode::Recurse) && O.Label == &Recursion;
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

void cuclad::walk(Region &R, llvm::function_ref<void(Op &)> Visit) {
  for (Op &O : llvm::make_early_inc_range(R.Ops)) {
    Visit(O);
    if (O.Parent)
      for (Region *Inner : O.Regions)
        walk(*Inner, Visit);
  }
}

bool cuclad::anyOp(Op &O, llvm::function_ref<bool(Op &)> Test) {
  return Test(O) ||
         llvm::any_of(O.Regions, [&](Region *R) { return anyOp(*R, Test); });
}

bool cuclad::anyOp(Region &R, llvm::function_ref<bool(Op &)> Test) {
  return llvm::any_of(R.Ops, [&](Op &O) { return anyOp(O, Test); });
}

SmallVector<Op *> cuclad::collect(Region &R,
                                  llvm::function_ref<bool(Op &)> Test) {
  SmallVector<Op *> Found;
  walk(R, [&](Op &O) {
    if (Test(O))
      Found.push_back(&O);
  });
  return Found;
}

SmallVector<Op *> cuclad::collect(Region &R, Opcode Code) {
  return collect(R, [&](Op &O) { return O.is(Code); });
}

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
    Pair(O.operands(), O.Label->Args);
    return Pair(O.Label->Results, O.Results);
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
  if (O.Effects != Effect::Pure || !O.Regions.empty() ||
      O.is(Opcode::Var, Opcode::Yield, Opcode::Call, Opcode::Verbatim,
           Opcode::Unsupported))
    return false;
  if (O.is(Opcode::Div, Opcode::Rem) && O.result()->Ty->isInt())
    return O.operand(1)->isConstant() && O.operand(1)->Int > 0;
  return true;
}

StringRef cuclad::nameOf(Opcode Code) {
  static constexpr const char *Names[] = {
#define OPCODE(Name, Effect) #Name,
#include "IR/Opcodes.def"
  };
  return Names[static_cast<int>(Code)];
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

const Type *cuclad::adjointType(Context &Ctx, const Type *Ty) {
  return Ctx.pointerTo(Ty->isPointer() ? Ty->Element : Ty);
}

std::string cuclad::fingerprint(StringRef Text) {
  return llvm::utohexstr(llvm::xxh3_64bits(Text) >> 24, /*LowerCase=*/true);
}

std::string cuclad::escapePattern(StringRef Text) {
  std::string Pattern;
  for (char C : Text)
    Pattern.append(StringRef("$@#%").contains(C) ? 2 : 1, C);
  return Pattern;
}

std::string cuclad::quote(StringRef Text) {
  std::string Literal = "\"";
  for (unsigned char C : Text) {
    if (C == '"' || C == '\\' || (C == '?' && Literal.back() == '?'))
      Literal += {'\\', char(C)};
    else if (C == '\n')
      Literal += "\\n";
    else if (C < ' ' || C >= 0x7f)
      Literal +=
          {'\\', char('0' + C / 64), char('0' + C / 8 % 8), char('0' + C % 8)};
    else
      Literal += char(C);
  }
  return Literal + '"';
}
